#include "runtime/base/error.hpp"

#include <absl/strings/escaping.h>

#include <cerrno>
#include <new>
#include <system_error>

namespace troupe {

std::string quote(std::string_view text) {
  constexpr size_t kShown = 60;
  return fmt::format("\"{}{}\"", absl::Utf8SafeCHexEscape(std::string(text.substr(0, kShown))),
                     text.size() > kShown ? "..." : "");
}

std::string explain(const std::exception& exception) {
  // This is what the standard library and Asio throw when they cannot start a thread.
  if (const auto* error = dynamic_cast<const std::system_error*>(&exception);
      error != nullptr && error->code().value() == EAGAIN) {
    return "cannot start a thread, because the system allows no more\n  raise ulimit -u, ulimit -v "
           "or the container's limit on processes, or pass a lower --threads";
  }
  if (dynamic_cast<const std::bad_alloc*>(&exception) == nullptr) return exception.what();
  return "out of memory\n  use a smaller --dim, --hidden or --batch-size; troupe check estimates "
         "what a model needs";
}

Refusal refusal_for(const std::exception& exception) {
  const auto* error = dynamic_cast<const Error*>(&exception);
  return {explain(exception), error != nullptr ? error->code() : ErrorCode::kOther};
}

std::string in_one_line(const std::string& message) {
  const std::string first = message.substr(0, message.find('\n'));
  const size_t last = message.rfind("\n  ");
  return first.ends_with(':') && last != std::string::npos ? first + message.substr(last + 2)
                                                           : first;
}

}  // namespace troupe
