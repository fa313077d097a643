#include "runtime/params/sparse_table.hpp"

#include <algorithm>
#include <bit>

#include "runtime/error.hpp"

namespace troupe {
namespace {

constexpr size_t kChunkFloats = 65536;
constexpr size_t kFirstEntries = 1024;
constexpr size_t kMaxRows = size_t{3} << 30;

}  // namespace

SparseTable::SparseTable(size_t floats_per_row)
    : stride_(kCountFloats + floats_per_row),
      chunk_bits_(std::bit_width(kChunkFloats / stride_ / 2)),
      index_(kFirstEntries * sizeof(Entry)),
      mask_(kFirstEntries - 1) {}

void SparseTable::find_many(const uint64_t* keys, std::span<const uint32_t> which,
                            float** rows) const {
  constexpr size_t kAhead = 48;
  // A narrow row is fetched now, for the step to find it there. A wide one would not stay.
  const bool narrow = stride_ <= 32;
  for (size_t i = 0; i < which.size() + kAhead; ++i) {
    if (i < which.size()) expect(keys[which[i]]);
    if (i < kAhead) continue;
    const uint32_t key = which[i - kAhead];
    rows[key] = find(keys[key]);
    if (narrow && rows[key] != nullptr)
      prefetch<CacheLevel::kL2>(rows[key] - kCountFloats, stride_);
  }
}

float* SparseTable::add(uint64_t key) {
  if (size_ == kMaxRows) {
    throw Error("a partition has {} rows of one table\n  raise partitions with --set", kMaxRows);
  }
  if (size_ * 5 >= entries().size() * 4) grow_index();
  if (size_ >> chunk_bits_ == chunks_.size()) {
    chunks_.push_back(memory_.emplace_back((stride_ << chunk_bits_) * sizeof(float)).as<float>());
  }
  entry_for(key) = {key, static_cast<uint32_t>(++size_)};
  if (listing_) changed_.push_back(key);
  return row(size_ - 1);
}

void SparseTable::mark_all_saved() {
  for (size_t number = 0; number < size_; ++number) {
    set_head(row(number), head_of(row(number)) | kSaved);
  }
  changed_ = {};
  listing_ = true;
}

void SparseTable::take_changed(const std::function<void(uint64_t, float*)>& visit) {
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < changed_.size(); ++i) {
    if (i + 2 * kAhead < changed_.size()) expect(changed_[i + 2 * kAhead]);
    if (i + kAhead < changed_.size()) prefetch(find(changed_[i + kAhead]) - kCountFloats);
    float* row = find(changed_[i]);
    visit(changed_[i], row);
    set_head(row, head_of(row) | kSaved);
  }
  changed_.clear();
}

std::vector<uint64_t> SparseTable::keys_by_number() const {
  std::vector<uint64_t> keys(size_);
  for (const Entry& entry : entries()) {
    if (entry.row_plus_one != 0) keys[entry.row_plus_one - 1] = entry.key;
  }
  return keys;
}

void SparseTable::grow_index() {
  const std::span<const Entry> old = entries();
  const Pages old_index = std::exchange(index_, Pages(2 * old.size_bytes()));
  mask_ = 2 * old.size() - 1;
  for (const Entry& entry : old) {
    if (entry.row_plus_one != 0) entry_for(entry.key) = entry;
  }
}

}  // namespace troupe
