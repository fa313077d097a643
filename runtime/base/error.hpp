#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace troupe {

/// The kinds of failure that code reacts to. Code looks at these, and never at a message's words.
/// The numbers travel between nodes, so they must not change.
enum class ErrorCode : uint8_t {
  /// Nothing can be done but to pass the message on.
  kOther = 0,
  /// Asking again cannot help.
  kPermanent = 1,
  /// The actor that was asked has ended. Its supervisor may start another.
  kRoleIsDown = 2,
  /// A key-value client must connect anew, and send again every request that has no answer.
  kSendAgain = 3,
};

/// The answer to a request that failed: a message for people, and a code for programs.
struct Refusal {
  std::string message;
  ErrorCode code = ErrorCode::kOther;
};

/// A failure told in the user's terms. A remedy, if there is one, follows on an indented line.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
  explicit Error(const Refusal& refusal)
      : std::runtime_error(refusal.message), code_(refusal.code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_ = ErrorCode::kOther;
};

/// The command itself is wrong, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A user's text as a message shows it: in quotes, cut short, with control bytes escaped.
std::string quote(std::string_view text);

/// A message's first line, and if that ends with a colon, its last.
std::string in_one_line(const std::string& message);

/// What to tell the user about an exception of any type.
std::string explain(const std::exception& exception);

/// The refusal that a request gets if `exception` is thrown while it is served.
Refusal refusal_for(const std::exception& exception);

}  // namespace troupe
