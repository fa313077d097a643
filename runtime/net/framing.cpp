#include "runtime/net/framing.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {
namespace {

constexpr std::string_view kName = "troupe ";
/// The version of the protocol between nodes. Raise it whenever a message changes its meaning.
constexpr int kWireVersion = 5;
constexpr size_t kLeastRoom = size_t{64} << 10;
constexpr size_t kMostKept = size_t{16} << 20;

std::string as_greeting(std::string_view words) {
  return fmt::format("{}{:<{}}\n", kName, words, kGreetingBytes - kName.size() - 1);
}

}  // namespace

std::string greeting() {
  return as_greeting(fmt::format("{} wire {}", TROUPE_VERSION, kWireVersion));
}

std::string demand_for_tls() { return as_greeting("needs TLS"); }

std::span<char> FrameReader::room() {
  if (begin_ > 0) std::memmove(buffer_.data(), unread().data(), unread().size());
  end_ -= std::exchange(begin_, 0);
  if (end_ == 0 && buffer_.size() > kMostKept) Bytes().swap(buffer_);
  if (!greeted_) {
    buffer_.resize(kGreetingBytes);
  } else if (buffer_.size() - end_ < kLeastRoom) {
    Bytes larger(2 * std::max(buffer_.size(), kLeastRoom));
    std::copy_n(buffer_.data(), end_, larger.data());
    buffer_.swap(larger);
  }
  return std::span(buffer_).subspan(end_);
}

std::optional<Hangup> FrameReader::add(size_t bytes) {
  end_ += bytes;
  if (greeted_) return std::nullopt;
  const std::string_view theirs = unread();
  if (!kName.starts_with(theirs.substr(0, kName.size()))) return Hangup{"it is not troupe", true};
  if (theirs.size() < kGreetingBytes) return std::nullopt;
  if (theirs == demand_for_tls()) {
    return Hangup{"it needs TLS\n  pass --tls-ca, --tls-cert and --tls-key", true};
  }
  if (theirs != greeting()) {
    return Hangup{fmt::format("it is {}, and this is {}\n  run one version on all nodes",
                              quote(trim(theirs)), quote(trim(greeting()))),
                  true};
  }
  greeted_ = true;
  begin_ = kGreetingBytes;
  return std::nullopt;
}

std::optional<std::string_view> FrameReader::next() {
  while (greeted_ && unread().size() >= sizeof(uint32_t)) {
    const size_t size = load_number<uint32_t>(unread());
    if (size > Connection::kMaxFrameBytes) throw Error("it announced a frame of {} bytes", size);
    const std::string_view rest = unread().substr(sizeof(uint32_t));
    if (rest.size() < size) break;
    begin_ += sizeof(uint32_t) + size;
    if (size > 0) return rest.substr(0, size);
  }
  return std::nullopt;
}

}  // namespace troupe
