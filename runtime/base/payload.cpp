#include "runtime/base/payload.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <utility>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

/// Keeps freed buffers for reuse, since fresh memory costs a page fault for every 4 KiB. The sizes
/// are powers of two. No thread ever waits for the pool: if it is busy, the heap is used instead.
class BufferPool {
 public:
  static constexpr size_t kSmallest = size_t{4} << 10;
  static constexpr size_t kMostKept = size_t{32} << 20;

  std::unique_ptr<Bytes> take(size_t least) {
    const size_t size = std::bit_ceil(std::max(least, kSmallest));
    auto& shelf = shelf_of(size);
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && !shelf.empty()) {
      auto buffer = std::move(shelf.back());
      shelf.pop_back();
      kept_ -= size;
      return buffer;
    }
    return std::make_unique<Bytes>(size);
  }

  void give_back(std::unique_ptr<Bytes> buffer) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || kept_ + buffer->size() > kMostKept) return;
    kept_ += buffer->size();
    shelf_of(buffer->size()).push_back(std::move(buffer));
  }

 private:
  using Shelf = std::vector<std::unique_ptr<Bytes>>;

  Shelf& shelf_of(size_t size) { return shelves_.at(static_cast<size_t>(std::countr_zero(size))); }

  std::mutex mutex_;
  std::array<Shelf, std::bit_width(Payload::kMaxBytes)> shelves_;
  size_t kept_ = 0;
};

/// The pool is never destroyed, because a payload may be freed while the program ends.
BufferPool& buffer_pool() {
  static auto* const pool = new BufferPool();
  return *pool;
}

size_t round_up_to(size_t offset, size_t multiple) {
  return (offset + multiple - 1) / multiple * multiple;
}

}  // namespace

void PayloadWriter::reserve(size_t bytes) {
  bytes = std::min(bytes, Payload::kMaxBytes);
  if (bytes <= (payload_.memory_ ? payload_.memory_->size() : 0)) return;
  std::shared_ptr<Bytes> larger(buffer_pool().take(bytes).release(), [](Bytes* buffer) {
    buffer_pool().give_back(std::unique_ptr<Bytes>(buffer));
  });
  payload_.bytes().copy(larger->data(), size());
  payload_.memory_ = std::move(larger);
}

char* PayloadWriter::extend_bytes(size_t count, size_t each) {
  if (count == 0) return nullptr;
  const size_t start = round_up_to(size(), each);
  if (count > (Payload::kMaxBytes - start) / each) {
    throw Error("a message would take more than {} MiB", Payload::kMaxBytes >> 20);
  }
  reserve(start + count * each);
  char* memory = payload_.memory_->data();
  // The gap is cleared, so that nothing of an earlier message is sent with this one.
  std::fill(memory + size(), memory + start, '\0');
  payload_.size_ = start + count * each;
  return memory + start;
}

Payload PayloadWriter::finish() { return std::exchange(payload_, {}); }

const char* PayloadReader::take_bytes(size_t count, size_t each) {
  if (count == 0) return nullptr;
  const size_t start = round_up_to(taken_, each);
  if (start > bytes_.size() || count > (bytes_.size() - start) / each) {
    throw Error("a message has fewer values than it should");
  }
  taken_ = start + count * each;
  return bytes_.data() + start;
}

void PayloadReader::require_end() const {
  if (taken_ != bytes_.size()) throw Error("a message has more values than it should");
}

}  // namespace troupe
