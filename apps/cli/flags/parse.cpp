#include "apps/cli/flags/parse.hpp"

#include <CLI/CLI.hpp>

#include "apps/cli/terminal/console.hpp"
#include "runtime/base/error.hpp"

namespace troupe::cli {
namespace {

struct LogOptions {
  std::string level = "info";
  std::string format = "text";
};

void add_log_flags(CLI::App& app, LogOptions& log) {
  app.add_option("--log-level", log.level, "Log messages of this level and above (default: info)")
      ->check(CLI::IsMember({"trace", "debug", "info", "warn", "warning", "error"}));
  app.add_option("--log-format", log.format, "The format of log lines (default: text)")
      ->check(CLI::IsMember({"text", "json"}));
}

void add_flag(CLI::App& app, const Flag& flag) {
  if (flag.value.empty()) {
    app.add_flag(flag.names, flag.help);
    return;
  }
  CLI::Option* option = app.add_option(flag.names, flag.help)->required(flag.required);
  option->type_name(flag.value.substr(0, flag.value.find("...")));
  if (flag.takes_several()) {
    option->expected(1, -1)->allow_extra_args()->take_all();
  } else {
    option->take_last();
  }
}

}  // namespace

std::optional<Invocation> parse(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app("Trains sparse models on CPUs.", "troupe");
  LogOptions log;
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.footer("Example:\n  " + commands.front().example);
  for (const Command& command : commands) {
    CLI::App* sub = app.add_subcommand(command.name, command.summary);
    sub->footer("Example:\n  " + command.example);
    for (const Flag& flag : command.flags) add_flag(*sub, flag);
    add_log_flags(*sub, log);
  }
  add_log_flags(app, log);
  app.set_version_flag("--version", "troupe " TROUPE_VERSION);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    configure_logs(log.level, log.format == "json");
    const auto chosen = app.get_subcommands();
    const auto unknown = app.remaining(true);
    throw UsageError("{}\n  see troupe {}--help",
                     unknown.empty() ? error.what()
                                     : fmt::format("there is no {} {}",
                                                   chosen.empty() ? "command" : "flag or argument",
                                                   quote(unknown[0])),
                     chosen.empty() ? "" : chosen[0]->get_name() + " ");
  }
  configure_logs(log.level, log.format == "json");

  for (const Command& command : commands) {
    const CLI::App& sub = *app.get_subcommand(command.name);
    if (!sub.parsed()) continue;
    Arguments arguments;
    for (const Flag& flag : command.flags) {
      const CLI::Option& option = *sub.get_option(flag.name());
      if (option.count() > 0) arguments.add(flag, option.results());
    }
    return Invocation{&command, std::move(arguments)};
  }
  throw UsageError("no command was given\n  see troupe --help");
}

}  // namespace troupe::cli
