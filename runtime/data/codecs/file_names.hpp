#pragma once

#include <string_view>

namespace troupe {

/// Whether a file counts as data, judging by its path. Names that start with "." or "_", feed
/// descriptions, checksum files, the rows of saved models and the files that Hadoop is still
/// writing often lie beside data, and do not count.
bool is_data(std::string_view path);

/// Whether a member of an archive counts as data. It and the folders above it must pass `is_data`,
/// and it must not be one of the notes that come with published data, such as a README.
bool is_data_member(std::string_view path);

}  // namespace troupe
