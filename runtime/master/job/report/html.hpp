#pragma once

#include <absl/strings/str_replace.h>

#include <string>

namespace troupe {

/// Escapes `text`, so that a browser shows it as it is, in an element or in a quoted attribute.
inline std::string as_html(const std::string& text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace troupe
