#include "apps/cli/flags/embedded_command.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "apps/cli/terminal/embedded_terminal.hpp"
#include "runtime/base/error.hpp"

namespace troupe::cli {

Command find_command(const std::string& name) {
  const std::vector<Command> commands = all_commands();
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found == commands.end()) throw UsageError("there is no command {}", quote(name));
  return *found;
}

Arguments arguments_of(const Command& command, const GivenFlags& given) {
  Arguments arguments;
  for (const auto& [name, values] : given) {
    const auto flag = std::ranges::find_if(command.flags, [&name = name](const Flag& some) {
      return std::ranges::count(std::vector<std::string>(absl::StrSplit(some.names, ',')), name) >
             0;
    });
    if (flag == command.flags.end())
      throw UsageError("there is no flag {}\n  see troupe {} --help", quote(name), command.name);
    if (flag->value.empty() != values.empty())
      throw UsageError("{} {}", name,
                       values.empty() ? "needs a value" : "is a switch, and takes no value");
    const bool joined = !flag->takes_several() && values.size() > 1;
    if (joined && flag->value.find(',') == std::string::npos)
      throw UsageError("{} takes one value, not {}", name, values.size());
    arguments.add(*flag, values.empty() ? std::vector<std::string>{"true"}
                         : joined       ? std::vector{fmt::to_string(fmt::join(values, ","))}
                                        : values);
  }
  for (const Flag& flag : command.flags) {
    if (flag.required && !arguments.has(flag.name()))
      throw UsageError("{} is required", flag.name());
  }
  return arguments;
}

std::string run_embedded(const std::string& command, const GivenFlags& given,
                         std::function<void()> check, std::optional<size_t> bar_columns) {
  const Command found = find_command(command);
  return EmbeddedTerminal::run([&] { found(arguments_of(found, given)); }, std::move(check),
                               bar_columns);
}

}  // namespace troupe::cli
