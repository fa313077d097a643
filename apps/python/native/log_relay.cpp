#include "apps/python/native/log_relay.hpp"

#include <pthread.h>
#include <spdlog/details/log_msg_buffer.h>
#include <spdlog/sinks/sink.h>
#include <spdlog/spdlog.h>

#include <deque>
#include <mutex>

#include "apps/cli/terminal/embedded_terminal.hpp"
#include "apps/python/native/gil.hpp"

namespace troupe::python {
namespace {

/// The log lines that no relay has collected yet. Thread-safe.
class LogQueue {
 public:
  using Lines = std::deque<spdlog::details::log_msg_buffer>;

  /// The process's queue. It is never destroyed, because a thread may log while the process ends.
  static LogQueue*& shared() {
    static auto* queue = new LogQueue;
    return queue;
  }

  void add_relay() {
    const std::lock_guard lock(mutex_);
    ++relays_;
  }
  /// Returns the lines that are left with no relay to collect them.
  Lines remove_relay() {
    const std::lock_guard lock(mutex_);
    return --relays_ == 0 ? std::exchange(lines_, {}) : Lines();
  }

  /// Returns false if there is no relay or no room, so that the caller must show the line itself.
  bool add(const spdlog::details::log_msg& line) {
    constexpr size_t kMaxLines = 10'000;
    const std::lock_guard lock(mutex_);
    if (relays_ == 0 || lines_.size() == kMaxLines) return false;
    lines_.emplace_back(line);
    return true;
  }
  Lines take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(lines_, {});
  }

 private:
  std::mutex mutex_;
  int relays_ = 0;
  Lines lines_;
};

/// A logger that offers the queue each line that is meant for its first sink, which is stderr.
class RelayedLogger final : public spdlog::logger {
 public:
  explicit RelayedLogger(const spdlog::logger& plain) : spdlog::logger(plain) {}

 private:
  void sink_it_(const spdlog::details::log_msg& line) override {
    for (const spdlog::sink_ptr& sink : sinks_) {
      if (!sink->should_log(line.level)) continue;
      if (sink != sinks_.front() || !LogQueue::shared()->add(line)) sink->log(line);
    }
  }
};

}  // namespace

void LogRelay::install() {
  spdlog::set_default_logger(std::make_shared<RelayedLogger>(*spdlog::default_logger_raw()));
  // A forked child has none of the threads that were in a call.
  ::pthread_atfork(nullptr, nullptr, [] { LogQueue::shared() = new LogQueue; });
}

LogRelay::LogRelay(const pybind11::function& show) : show_(show) {
  LogQueue::shared()->add_relay();
}

LogRelay::~LogRelay() {
  for (const auto& line : LogQueue::shared()->remove_relay())
    spdlog::default_logger_raw()->sinks().front()->log(line);
}

void LogRelay::check() {
  check_signals();
  const cli::EmbeddedTerminal* terminal = cli::EmbeddedTerminal::current;
  deliver(terminal != nullptr ? terminal->bar() : "");
}

void LogRelay::deliver(const std::string& bar) {
  const LogQueue::Lines lines = LogQueue::shared()->take();
  if (lines.empty() && bar == bar_) return;
  bar_ = bar;
  const pybind11::gil_scoped_acquire gil;
  pybind11::list tuples;
  for (const auto& line : lines) {
    tuples.append(
        pybind11::make_tuple(std::chrono::duration<double>(line.time.time_since_epoch()).count(),
                             fmt::to_string(spdlog::level::to_string_view(line.level)),
                             pybind11::bytes(line.payload.data(), line.payload.size())));
  }
  call_unless_ending([&] { show_(tuples, pybind11::bytes(bar)); });
}

}  // namespace troupe::python
