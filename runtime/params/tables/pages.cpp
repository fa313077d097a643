#include "runtime/params/tables/pages.hpp"

#include <sys/mman.h>

#include <memory>

namespace troupe {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

Pages::Pages(size_t bytes) {
  if (bytes == 0) return;
  const bool huge = bytes >= kHugePage;
  size_t space = huge ? bytes + kHugePage : bytes;
  data_ = ::mmap(nullptr, space, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | (huge ? 0 : MAP_POPULATE), -1, 0);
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

}  // namespace troupe
