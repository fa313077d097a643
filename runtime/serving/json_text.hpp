#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// Returns `text` as a JSON string, with its quotes. A byte that is not valid UTF-8 is replaced.
std::string json_string(std::string_view text);

/// Returns a JSON array, in which `write` gives the JSON of each item.
template <class Items, class Write>
std::string json_array(const Items& items, Write write) {
  std::string text = "[";
  for (const auto& item : items) text.append(text.size() > 1 ? "," : "").append(write(item));
  return text += ']';
}

}  // namespace troupe
