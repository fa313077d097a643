#include "runtime/params/tables/sparse_table.hpp"

#include <algorithm>
#include <bit>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

constexpr size_t kFirstEntries = 1024;
constexpr size_t kMaxRows = size_t{3} << 30;

}  // namespace

SparseTable::SparseTable(size_t floats_per_row, size_t note_floats,
                         std::optional<size_t> chunk_floats)
    : head_floats_(note_floats + kCountFloats),
      stride_(head_floats_ + floats_per_row),
      chunk_bits_(std::bit_width(chunk_floats.value_or(kChunkFloats) / stride_ / 2)),
      takes_slabs_(!chunk_floats),
      index_(kFirstEntries * sizeof(Entry)),
      mask_(kFirstEntries - 1) {}

void SparseTable::find_many(const uint64_t* keys, std::span<const uint32_t> which,
                            float** rows) const {
  constexpr size_t kAhead = 48;
  // A narrow row is prefetched now, so that the step finds it in the cache. A wide row would be
  // evicted before then.
  const bool narrow = stride_ <= 32;
  for (size_t i = 0; i < which.size() + kAhead; ++i) {
    if (i < which.size()) expect(keys[which[i]]);
    if (i < kAhead) continue;
    const uint32_t key = which[i - kAhead];
    rows[key] = find(keys[key]);
    if (narrow && rows[key] != nullptr)
      prefetch<CacheLevel::kL2>(rows[key] - head_floats_, stride_);
  }
}

size_t SparseTable::growth() const {
  if (!free_.empty()) return 0;
  return (needs_index() ? 2 * entries().size_bytes() : 0) +
         (needs_chunk() ? (stride_ << chunk_bits_) * sizeof(float) : 0);
}

float* SparseTable::place(uint64_t key) {
  if (!free_.empty()) {
    const uint32_t number = free_.back();
    free_.pop_back();
    entry_for(key) = {key, number + 1};
    std::fill_n(row(number) - head_floats_, stride_, 0.0F);
    return row(number);
  }
  if (slots_ == kMaxRows) {
    throw Error(
        "a table has reached the limit of {} rows in one partition\n  use more partitions, with "
        "--set partitions=N",
        kMaxRows);
  }
  if (needs_index()) grow_index();
  if (needs_chunk()) add_chunk();
  entry_for(key) = {key, static_cast<uint32_t>(++slots_)};
  return row(slots_ - 1);
}

float* SparseTable::add(uint64_t key) {
  if (listing_) changed_.push_back(key);
  return place(key);
}

float* SparseTable::add_again(uint64_t key, std::string_view bytes) {
  float* row = place(key);
  bytes.copy(reinterpret_cast<char*>(row - head_floats_), stride_ * sizeof(float));
  if (listing_) set_head(row, head_of(row) | kSaved);
  return row;
}

// Later entries move back into the gap, unless that would put them before their home position. No
// search then stops early at an empty entry.
void SparseTable::erase(uint64_t key) {
  auto gap = static_cast<size_t>(&entry_for(key) - entries().data());
  free_.push_back(entries()[gap].row_plus_one - 1);
  for (size_t at = (gap + 1) & mask_; entries()[at].row_plus_one != 0; at = (at + 1) & mask_) {
    if (((at - home(entries()[at].key)) & mask_) < ((at - gap) & mask_)) continue;
    entries()[std::exchange(gap, at)] = entries()[at];
  }
  entries()[gap] = {};
}

void SparseTable::for_each(const Visit& visit) const {
  std::vector<uint64_t> keys(slots_);
  std::vector<bool> unused(slots_);
  for (const uint32_t number : free_) unused[number] = true;
  for (const Entry& entry : entries()) {
    if (entry.row_plus_one != 0) keys[entry.row_plus_one - 1] = entry.key;
  }
  for (size_t number = 0; number < slots_; ++number) {
    if (!unused[number]) visit(keys[number], row(number));
  }
}

void SparseTable::mark_all_saved() {
  for (size_t number = 0; number < slots_; ++number) {
    set_head(row(number), head_of(row(number)) | kSaved);
  }
  take_list();
  listing_ = true;
}

std::vector<uint64_t> SparseTable::save(std::span<const uint64_t> keys, const Visit& visit) {
  constexpr size_t kAhead = 16;
  std::vector<uint64_t> absent;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i + 2 * kAhead < keys.size()) expect(keys[i + 2 * kAhead]);
    if (const float* soon = i + kAhead < keys.size() ? find(keys[i + kAhead]) : nullptr) {
      prefetch(soon - kCountFloats);
    }
    if (float* row = find(keys[i])) {
      visit(keys[i], row);
      set_head(row, head_of(row) | kSaved);
    } else {
      absent.push_back(keys[i]);
    }
  }
  return absent;
}

// A large table allocates many chunks at once, as a slab that gets huge pages. On small pages,
// translating a row's address costs more than fetching the row.
void SparseTable::add_chunk() {
  constexpr size_t kSingles = 16;
  constexpr size_t kInSlab = 128;
  const size_t floats = stride_ << chunk_bits_;
  const bool in_slab = takes_slabs_ && floats <= kChunkFloats && chunks_.size() >= kSingles;
  if (in_slab && (chunks_.size() - kSingles) % kInSlab != 0) {
    return chunks_.push_back(chunks_.back() + floats);
  }
  const size_t bytes = (in_slab ? kInSlab : 1) * floats * sizeof(float);
  chunks_.push_back(memory_.emplace_back(bytes).as<float>());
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
