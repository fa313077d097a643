#pragma once

// These are the structures of Arrow's C data and stream interfaces. Their layout is frozen, and the
// specification asks each program to declare them itself, under these guards.

#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming, cppcoreguidelines-macro-usage)
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

#endif
}
// NOLINTEND(readability-identifier-naming, cppcoreguidelines-macro-usage)

namespace troupe {

/// Owns one of Arrow's structures, which a producer fills in, and releases it exactly once.
template <class Struct>
class ArrowOwner {
 public:
  ArrowOwner() = default;
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() { reset(); }

  /// Releases what is held, and returns the place for the producer to fill.
  Struct* reset() {
    if (has_value()) held_.release(&held_);
    held_ = {};
    return &held_;
  }
  bool has_value() const { return held_.release != nullptr; }
  const Struct& operator*() const { return held_; }
  const Struct* operator->() const { return &held_; }

 private:
  Struct held_{};
};

}  // namespace troupe
