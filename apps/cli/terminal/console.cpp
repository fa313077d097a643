#include "apps/cli/terminal/console.hpp"

#include <fmt/chrono.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>

#include <mutex>

#include "apps/cli/terminal/embedded_terminal.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "runtime/base/error.hpp"
#include "runtime/host/descriptor.hpp"

namespace troupe::cli {
namespace {

/// Writes log lines to stderr, and keeps the progress bar below them.
class Stderr final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit Stderr(bool json) : json_(json) {}
  bool is_json() const { return json_; }

  void show_bar(std::string_view line) {
    const std::lock_guard lock(mutex_);
    write("", line);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    write(json_ ? as_json(entry) : as_text(entry), bar_);
  }
  void flush_() override {}

  static std::string as_text(const spdlog::details::log_msg& entry) {
    if (entry.level >= spdlog::level::err) return fmt::format("troupe: {}\n", entry.payload);
    return fmt::format("{:%T} {}: {}\n", fmt::localtime(spdlog::log_clock::to_time_t(entry.time)),
                       spdlog::level::to_string_view(entry.level), entry.payload);
  }

  static std::string as_json(const spdlog::details::log_msg& entry) {
    using namespace std::chrono_literals;
    const std::string time =
        fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(spdlog::log_clock::to_time_t(entry.time)),
                    entry.time.time_since_epoch() / 1ms % 1000);
    return to_string({{"time", time},
                      {"level", fmt::to_string(spdlog::level::to_string_view(entry.level))},
                      {"message", fmt::to_string(entry.payload)}}) +
           '\n';
  }

  void write(std::string_view log, std::string_view bar) {
    const std::string text = fmt::format("{}{}{}", bar_.empty() ? "" : "\r\033[K", log, bar);
    bar_ = std::string(bar);
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

  bool json_;
  std::string bar_;
};

Stderr& sink() { return dynamic_cast<Stderr&>(*spdlog::default_logger_raw()->sinks().front()); }

/// Whether this thread's command runs inside a program that draws the progress bar itself.
bool is_bar_embedded() {
  return EmbeddedTerminal::current != nullptr && EmbeddedTerminal::current->bar_columns();
}

bool printed = false;

}  // namespace

void print(std::string_view text) {
  if (EmbeddedTerminal::current != nullptr) return EmbeddedTerminal::current->print(text);
  printed = true;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    if (errno == EPIPE) end_for_closed_pipe();
    throw Error("cannot write to standard output: {}", describe_errno());
  }
}

bool has_printed() { return printed; }

void configure_logs(const std::string& level, bool json) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", std::make_shared<Stderr>(json)));
  set_log_level(level);
}

std::vector<std::string> log_flags_for_child(const std::string& level) {
  const spdlog::level::level_enum own = sink().level();
  return {"--log-format", sink().is_json() ? "json" : "text", "--log-level",
          own < spdlog::level::info   ? "debug"
          : own > spdlog::level::warn ? "error"
                                      : level};
}

void copy_logs_to(const std::shared_ptr<spdlog::sinks::sink>& other) {
  other->set_level(spdlog::level::info);
  spdlog::set_level(std::min(spdlog::get_level(), spdlog::level::info));
  spdlog::default_logger_raw()->sinks().push_back(other);
}

size_t bar_columns() {
  winsize size{};
  const bool wanted = !sink().is_json() && spdlog::should_log(spdlog::level::info);
  if (wanted && is_bar_embedded()) return EmbeddedTerminal::current->bar_columns().value_or(0);
  if (!wanted || ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 1 ? size.ws_col - 1U : 79;
}

void show_bar(std::string_view line) {
  is_bar_embedded() ? EmbeddedTerminal::current->show_bar(line) : sink().show_bar(line);
}

}  // namespace troupe::cli
