#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace troupe {

/// Zeroed memory straight from the kernel, for tables. So that there is no fault for each page, it
/// comes as huge pages where it is large enough, and otherwise all at once.
class Pages {
 public:
  Pages() = default;
  explicit Pages(size_t bytes);
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  std::span<std::byte> mapping_;
  void* data_ = nullptr;
};

}  // namespace troupe
