#pragma once

// This folder holds the small pieces that every other folder uses: errors, ids, hashes, random
// numbers, and helpers for bytes and numbers. Nothing here touches the disk, the clock or the
// network, or includes another folder.
//
// A failure is thrown as an Error, whose message is written for the user. Hashes and random numbers
// are the same on every machine, because saved models depend on them.

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace troupe {

/// The kinds of failure that code reacts to. Code looks at an ErrorCode, and never at a message's
/// text. The numbers travel between nodes, so they must not change.
enum class ErrorCode : uint8_t {
  /// The failure needs no special handling. Its message is just passed on.
  kOther = 0,
  /// Asking again cannot help.
  kPermanent = 1,
  /// The actor that was asked has ended. Its supervisor may start another.
  kRoleIsDown = 2,
  /// A key-value client must reconnect, and resend every request that has not been answered.
  kSendAgain = 3,
};

/// The answer to a request that failed: a message for people, and a code for programs.
struct Refusal {
  std::string message;
  ErrorCode code = ErrorCode::kOther;
};

/// A failure, described in the user's terms. A remedy, if there is one, follows on an indented
/// line.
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

/// An Error in the command or its settings, as opposed to one in the contents of a file.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Formats a user's text for a message: in quotes, shortened, and with control bytes escaped.
std::string quote(std::string_view text);

/// Shortens a message to its first line. If that line ends with a colon, the message's last
/// indented line is appended to it.
std::string in_one_line(const std::string& message);

/// Returns the message to show the user for an exception of any type.
std::string explain(const std::exception& exception);

/// Returns the refusal for a request whose handler threw `exception`.
Refusal refusal_for(const std::exception& exception);

}  // namespace troupe
