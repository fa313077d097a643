#include "runtime/data/formats/partition_columns.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace troupe {
namespace {

/// Undoes the escapes with which Hive makes a value fit into a path, such as %2F for a slash.
std::string without_percent_escapes(absl::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escaped = text[i] == '%' && i + 2 < text.size() &&
                            absl::ascii_isxdigit(text[i + 1]) && absl::ascii_isxdigit(text[i + 2]);
    plain += is_escaped ? absl::HexStringToBytes(text.substr(i + 1, 2))[0] : text[i];
    if (is_escaped) i += 2;
  }
  return plain;
}

}  // namespace

std::vector<PartitionColumn> partition_columns_of(std::string_view path) {
  std::vector<absl::string_view> folders =
      absl::StrSplit(absl::string_view(path.data(), path.size()), '/', absl::SkipEmpty());
  std::vector<PartitionColumn> columns;
  for (size_t i = folders.size(); i > 1; --i) {
    const absl::string_view folder = folders[i - 2];
    const size_t sign = folder.find('=');
    if (sign == 0 || sign == absl::string_view::npos) break;
    const absl::string_view value = folder.substr(sign + 1);
    columns.push_back(
        {without_percent_escapes(folder.substr(0, sign)),
         value == "__HIVE_DEFAULT_PARTITION__" ? "" : without_percent_escapes(value)});
  }
  std::ranges::reverse(columns);
  return columns;
}

}  // namespace troupe
