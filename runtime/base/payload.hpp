#pragma once

// A payload holds the large arrays of a message, such as keys and rows, beside its small Protobuf
// head. It is never serialised: the sender fills it, the socket writes it, and the receiver reads
// its arrays where they lie. Its memory comes from a pool and goes back there.

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/base/aligned_vector.hpp"

namespace troupe {

/// A buffer of bytes. Resizing it leaves the new bytes uninitialised.
using Bytes = std::vector<char, AlignedAllocator<char>>;

/// Bytes that no longer change. Copies share them, and may be used on any thread.
class Payload {
 public:
  static constexpr size_t kMaxBytes = size_t{512} << 20;

  Payload() = default;

  std::string_view bytes() const { return {memory_ ? memory_->data() : nullptr, size_}; }
  size_t size() const { return size_; }

 private:
  friend class PayloadWriter;

  /// The memory may be larger than the payload.
  std::shared_ptr<Bytes> memory_;
  size_t size_ = 0;
};

template <class Head>
struct WithPayload {
  Head head;
  Payload payload;
};

/// Lays arrays end to end to make a Payload, each at a multiple of its elements' size.
class PayloadWriter {
 public:
  /// Makes room for `bytes` in all, so that the arrays need not be moved as more are added.
  void reserve(size_t bytes);
  /// Adds an array for the caller to fill in, which stays in place until the writer's next call.
  /// Throws if the payload would be larger than Payload::kMaxBytes.
  template <class T>
  std::span<T> extend(size_t count) {
    return {reinterpret_cast<T*>(extend_bytes(count, sizeof(T))), count};
  }
  template <class T>
  void append(std::span<const T> array) {
    std::copy_n(array.data(), array.size(), extend<T>(array.size()).data());
  }
  size_t size() const { return payload_.size_; }
  /// Returns the payload, and leaves the writer empty.
  Payload finish();

 private:
  char* extend_bytes(size_t count, size_t each);

  Payload payload_;
};

/// Reads back the arrays that a PayloadWriter laid out. The payload must outlive them.
class PayloadReader {
 public:
  explicit PayloadReader(const Payload& payload) : bytes_(payload.bytes()) {}

  /// Throws if the payload ends before the array does.
  template <class T>
  std::span<const T> take(size_t count) {
    return {reinterpret_cast<const T*>(take_bytes(count, sizeof(T))), count};
  }
  /// Takes all that is left as one array. Throws if its last element would be incomplete.
  template <class T>
  std::span<const T> take_rest() {
    const auto rest = take<T>((bytes_.size() - taken_) / sizeof(T));
    require_end();
    return rest;
  }
  /// Throws unless all of the payload has been taken.
  void require_end() const;

 private:
  const char* take_bytes(size_t count, size_t each);

  std::string_view bytes_;
  size_t taken_ = 0;
};

}  // namespace troupe
