#include "runtime/params/sparse_table.hpp"

#include <algorithm>
#include <bit>

#include "runtime/error.hpp"

namespace troupe {
namespace {

constexpr size_t kChunkFloats = 65536;
constexpr size_t kFirstEntries = 512;
constexpr size_t kMaxRows = size_t{3} << 30;

}  // namespace

SparseTable::SparseTable(size_t floats_per_row)
    : stride_(kHeaderFloats + floats_per_row),
      chunk_bits_(std::bit_width(kChunkFloats / stride_ / 2)),
      index_(kFirstEntries * sizeof(Entry)),
      mask_(kFirstEntries - 1) {}

void SparseTable::find_many(const uint64_t* keys, std::span<const uint32_t> which,
                            float** rows) const {
  constexpr size_t kTile = 256;
  while (!which.empty()) {
    const auto tile = which.first(std::min(kTile, which.size()));
    for (const uint32_t i : tile) prefetch(&index()[tag_of(keys[i]) & mask_]);
    for (const uint32_t i : tile) {
      rows[i] = probe(keys[i], [](const float* row) {
        prefetch_header(row);
        return true;
      });
    }
    for (const uint32_t i : tile) {
      if (rows[i] != nullptr && key_of(rows[i]) != keys[i]) rows[i] = find(keys[i]);
    }
    which = which.subspan(tile.size());
  }
}

float* SparseTable::add(uint64_t key) {
  if (size_ == kMaxRows) {
    throw Error("a partition has {} rows of one table\n  raise partitions with --set", kMaxRows);
  }
  if (size_ >= (mask_ + 1) / 4 * 3) grow_index();
  if (size_ >> chunk_bits_ == chunks_.size()) {
    chunks_.emplace_back((stride_ << chunk_bits_) * sizeof(float));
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
