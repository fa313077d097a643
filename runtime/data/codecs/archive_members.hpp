#pragma once

#include <functional>
#include <memory>
#include <string>

#include "runtime/data/codecs/archive_reader.hpp"
#include "runtime/data/codecs/decompress.hpp"

namespace troupe {

/// Undoes the packing of one member. Its second argument names the member in messages.
using UnpackMember =
    std::function<std::unique_ptr<Source>(std::unique_ptr<Source>, const std::string&)>;

/// Returns the members of a tar or zip archive that are data, one after another. It adds a newline
/// between two of them if the first lacks one, and changes nothing else. Reading throws if the
/// archive has no data, or when it reaches a member that cannot continue the earlier ones.
std::unique_ptr<Source> join_members(std::unique_ptr<ArchiveReader> archive, std::string path,
                                     Headers headers, UnpackMember unpack);

}  // namespace troupe
