#include "runtime/data/records/record.hpp"

#include <absl/strings/str_replace.h>

namespace troupe {

std::string as_cell(std::string_view text) {
  // A spreadsheet takes a cell for a formula if it starts with =, or if it starts with +, - or @
  // and looks like a call. Ids such as -7 or +Ab3 must stay as they are.
  const bool signed_call =
      text.find_first_of("+-@") == 0 && text.find_first_of("(|!") < text.size();
  return (text.starts_with('=') || signed_call ? "'" : "") +
         absl::StrReplaceAll({text.data(), text.size()},
                             {{"\t", "\\t"}, {"\n", "\\n"}, {"\r", "\\r"}});
}

}  // namespace troupe
