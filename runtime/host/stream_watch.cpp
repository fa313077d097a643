#include "runtime/host/stream_watch.hpp"

#include <poll.h>

#include <algorithm>

namespace troupe {

StreamWatch::StreamWatch(const std::string& path)
    : stream_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) {}

bool StreamWatch::has_paused() {
  if (!stream_.is_open()) return false;
  pollfd stream{stream_.get(), POLLIN, 0};
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(patience_);
  const Time start = clock_.now();
  const bool is_ready = ::poll(&stream, 1, static_cast<int>(limit.count())) > 0;
  patience_ = std::max<Seconds>(patience_ - (clock_.now() - start), Seconds(0));
  return !is_ready;
}

void StreamWatch::renew_patience() {
  if (patience_ > Seconds(0)) patience_ = kPatience;
}

}  // namespace troupe
