#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace troupe {

/// Zeroed memory for tables, mapped straight from the kernel. To avoid a fault for every page, a
/// large mapping asks for huge pages, and a small one is populated at once.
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
