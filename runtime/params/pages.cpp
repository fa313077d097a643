#include "runtime/params/pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

namespace troupe {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kSlabFloats = size_t{16} << 20;
constexpr size_t kLineFloats = 16;

}  // namespace

Pages::Pages(size_t bytes) {
  const bool huge = bytes >= kHugePage;
  size_t space = huge ? bytes + kHugePage : bytes;
  data_ = ::mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data_ == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  mapping_ = {static_cast<std::byte*>(data_), space};
  if (huge) ::madvise(std::align(kHugePage, bytes, data_, space), bytes, MADV_HUGEPAGE);
}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(mapping_, other.mapping_);
  std::swap(data_, other.data_);
  return *this;
}

Pages::~Pages() {
  if (!mapping_.empty()) ::munmap(mapping_.data(), mapping_.size());
}

float* Arena::allocate(size_t floats) {
  floats = (floats + kLineFloats - 1) / kLineFloats * kLineFloats;
  const std::lock_guard lock(mutex_);
  if (floats > free_.size()) {
    const size_t size = std::max(floats, kSlabFloats);
    free_ = {slabs_.emplace_back(size * sizeof(float)).as<float>(), size};
  }
  float* taken = free_.data();
  free_ = free_.subspan(floats);
  return taken;
}

}  // namespace troupe
