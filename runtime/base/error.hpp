#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace troupe {

/// A failure told in the user's terms. A remedy, if there is one, follows on an indented line.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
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

}  // namespace troupe
