#include "runtime/error.hpp"

#include <absl/strings/escaping.h>

#include <new>

namespace troupe {

std::string quote(std::string_view text) {
  constexpr size_t kShown = 60;
  return fmt::format("\"{}{}\"", absl::Utf8SafeCHexEscape(std::string(text.substr(0, kShown))),
                     text.size() > kShown ? "..." : "");
}

std::string explain(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception) == nullptr) return exception.what();
  return "out of memory\n  use a smaller --dim, --hidden or --batch-size; troupe check estimates "
         "what a model needs";
}

}  // namespace troupe
