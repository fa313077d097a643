#include "apps/cli/run.hpp"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <system_error>

#include "apps/cli/flags/parse.hpp"
#include "apps/cli/terminal/console.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/error.hpp"
#include "runtime/host/thread_limits.hpp"

namespace troupe::cli {
namespace {

int exit_status(const std::exception& exception) {
  if (const auto* interrupted = dynamic_cast<const Interrupted*>(&exception)) {
    return 128 + interrupted->signal;
  }
  return dynamic_cast<const UsageError*>(&exception) != nullptr ? 2 : 1;
}

/// Makes the process end with a reason, and not abort, if a library runs out of memory or threads
/// in a place where nothing can catch the exception.
void explain_fatal_shortages() {
  static const std::terminate_handler usual = std::get_terminate();
  std::set_terminate([] {
    try {
      if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::bad_alloc&) {
      // Logging would need memory.
      std::fputs("troupe: out of memory\n", stderr);
      std::_Exit(1);
    } catch (const std::system_error& error) {
      spdlog::error("{}", explain(error));
      std::_Exit(1);
    } catch (...) {
      usual();
    }
    usual();
  });
}

int run(int argc, char** argv) {
  keep_freed_memory();
  fit_malloc_to_address_space();
  explain_fatal_shortages();
  survive_closed_pipes();
  configure_logs("info", false);
  bool json = false;
  try {
    const std::vector<Command> commands = all_commands();
    if (const auto invocation = parse(commands, argc, argv)) {
      json = invocation->arguments.has("--json");
      (*invocation->command)(invocation->arguments);
    }
    return 0;
  } catch (const std::exception& exception) {
    spdlog::error("{}", explain(exception));
    if (json && !has_printed()) std::puts(to_string({{"error", explain(exception)}}).c_str());
    return exit_status(exception);
  }
}

}  // namespace
}  // namespace troupe::cli

void troupe::cli::keep_freed_memory() {
  ::mallopt(M_TRIM_THRESHOLD, 8 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
}

int troupe::run_cli(int argc, char** argv) { return cli::run(argc, argv); }
