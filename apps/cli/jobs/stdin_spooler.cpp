#include "apps/cli/jobs/stdin_spooler.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>

#include "runtime/host/interruption.hpp"

namespace troupe::cli {
namespace {

constexpr std::chrono::milliseconds kSealEvery{200};
constexpr uint64_t kLargestSpoolFile = 16 << 20;
constexpr uint64_t kLargestSpool = 1 << 30;

bool names_stdin(const std::string& path) { return path == "-" || path == "/dev/stdin"; }

Descriptor open_to_spool(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  Descriptor input(names_stdin(path) ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!input.is_open()) throw Error("{}: cannot open: {}", path, describe_errno());
  return input;
}

/// The job deletes the files that it has trained, so only the time of day can give numbers that no
/// earlier process has used.
uint64_t first_spool_number() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<uint64_t>(std::chrono::duration_cast<std::chrono::microseconds>(now).count());
}

}  // namespace

bool StdinSpooler::is_needed_for(Disk& disk, const std::string& path) {
  if (names_stdin(path)) return true;
  const auto info = disk.info(path);
  return info && info->kind == FileInfo::Kind::kStream;
}

StdinSpooler::StdinSpooler(Disk& disk, const std::string& path, const std::string& folder,
                           const pb::Input& input)
    : input_(open_to_spool(path)),
      spool_(disk, folder, input, first_spool_number()),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void StdinSpooler::finish() {
  thread_ = std::jthread();
  if (failure_) std::rethrow_exception(failure_);
}

void StdinSpooler::run(const std::stop_token& stop) {
  try {
    return copy(stop);
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  try {
    spool_.seal();
    spool_.abandon();
  } catch (const std::exception& exception) {
    spdlog::error("stdin is no longer read: {}\n  stop the job, fix that, and start it again",
                  explain(exception));
  }
}

void StdinSpooler::copy(const std::stop_token& stop) {
  const SteadyClock clock;
  std::vector<char> buffer(1 << 20);
  while (!stop.stop_requested()) {
    if (spool_.stored_bytes() >= kLargestSpool) {
      std::this_thread::sleep_for(kSealEvery);
      continue;
    }
    const Time due = clock.now() + kSealEvery;
    while (clock.now() < due && spool_.unsealed_bytes() < kLargestSpoolFile) {
      if (!copy_some(buffer)) return spool_.end();
    }
    spool_.seal();
  }
}

bool StdinSpooler::copy_some(std::span<char> buffer) {
  pollfd wanted{input_.get(), POLLIN, 0};
  if (::poll(&wanted, 1, static_cast<int>(kTimeBetweenChecks.count())) <= 0) return true;
  const ssize_t count = ::read(input_.get(), buffer.data(), buffer.size());
  if (count < 0 && errno != EINTR && errno != EAGAIN)
    throw Error("stdin: cannot read: {}", describe_errno());
  if (count > 0) spool_.add({buffer.data(), static_cast<size_t>(count)});
  return count != 0;
}

}  // namespace troupe::cli
