#include "runtime/params/sparse_table.hpp"

#include <bit>

#include "runtime/error.hpp"

namespace troupe {
namespace {

constexpr size_t kChunkFloats = 16384;
constexpr size_t kFirstEntries = 512;
constexpr size_t kMaxRows = size_t{3} << 30;

}  // namespace

SparseTable::SparseTable(Arena& arena, size_t floats_per_row)
    : arena_(&arena),
      stride_(kHeaderFloats + floats_per_row),
      chunk_bits_(std::bit_width(kChunkFloats / stride_ / 2)),
      index_(kFirstEntries * sizeof(Entry)),
      mask_(kFirstEntries - 1) {}

float* SparseTable::add(uint64_t key) {
  if (size_ == kMaxRows) {
    throw Error("a partition has {} rows of one table\n  raise partitions with --set", kMaxRows);
  }
  if (size_ >= (mask_ + 1) / 4 * 3) grow_index();
  if (size_ >> chunk_bits_ == chunks_.size()) {
    chunks_.push_back(arena_->allocate(stride_ << chunk_bits_));
  }
  float* added = row(size_++);
  std::memcpy(added - kHeaderFloats, &key, sizeof key);
  enter({tag_of(key), static_cast<uint32_t>(size_)});
  return added;
}

void SparseTable::enter(Entry entry) {
  size_t at = entry.tag & mask_;
  while (index()[at].row_plus_one != 0) at = (at + 1) & mask_;
  index()[at] = entry;
}

void SparseTable::grow_index() {
  const size_t entries = mask_ + 1;
  const Pages old = std::exchange(index_, Pages(2 * entries * sizeof(Entry)));
  mask_ = 2 * entries - 1;
  for (const Entry entry : std::span(old.as<Entry>(), entries)) {
    if (entry.row_plus_one != 0) enter(entry);
  }
}

}  // namespace troupe
