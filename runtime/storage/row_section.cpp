#include "runtime/storage/row_section.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/host/pacing.hpp"

namespace troupe {
namespace {

constexpr size_t kSorterBlockBytes = 128 << 10;
/// About how many records are handled between two polls for an interruption.
constexpr size_t kRecordsBetweenPolls = 128;

void poll_at_record(size_t number) {
  if (number % kRecordsBetweenPolls == 0) Pacing::poll();
}

void require_room_after(size_t rows) {
  if (rows < UINT32_MAX) return;
  throw Error(
      "a partition has more than {} rows of one table\n  train with --set partitions=N and a "
      "larger N",
      UINT32_MAX);
}

}  // namespace

RecordSorter::RecordSorter(size_t record_bytes)
    : record_bytes_(record_bytes), block_bits_(std::bit_width(kSorterBlockBytes / record_bytes)) {}

char* RecordSorter::add(uint64_t key) {
  require_room_after(size_);
  poll_at_record(size_);
  if (size_ >> block_bits_ == blocks_.size()) blocks_.emplace_back(record_bytes_ << block_bits_);
  char* added = record(size_++);
  std::memcpy(added, &key, sizeof key);
  return added + sizeof key;
}

std::vector<uint32_t> RecordSorter::group() {
  const auto groups = static_cast<uint32_t>(size_ / kRecordsBetweenPolls + 1);
  const auto entry_of = [&](size_t number) {
    poll_at_record(number);
    return uint64_t{section_hash(key_of_record(record(number)))} << 32 | number;
  };
  std::vector<uint32_t> next(groups);
  for (size_t number = 0; number < size_; ++number) ++next[scale_down(entry_of(number), groups)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  order_ = std::make_unique_for_overwrite<uint64_t[]>(size_);  // NOLINT(modernize-avoid-c-arrays)
  for (size_t number = 0; number < size_; ++number) {
    const uint64_t entry = entry_of(number);
    order_[next[scale_down(entry, groups)]++] = entry;
  }
  return next;
}

void RecordSorter::sort() {
  const auto key = [&](uint64_t entry) {
    return key_of_record(record(static_cast<uint32_t>(entry)));
  };
  const auto precedes = [&](uint64_t a, uint64_t b) {
    return a >> 32 != b >> 32 ? a < b : std::pair(key(a), a) < std::pair(key(b), b);
  };
  size_t kept = 0;
  size_t at = 0;
  for (const uint32_t end : group()) {
    Pacing::poll();
    std::sort(order_.get() + at, order_.get() + end, precedes);
    for (; at < end; ++at) {
      const bool is_replaced = at + 1 < end && order_[at] >> 32 == order_[at + 1] >> 32 &&
                               key(order_[at]) == key(order_[at + 1]);
      if (!is_replaced) order_[kept++] = order_[at];
    }
  }
  size_ = kept;
}

void SectionWriter::add(const char* record) {
  require_room_after(section_.rows);
  poll_at_record(section_.rows++);
  hashes_.push_back(section_hash(key_of_record(record)));
  write_({record, section_.record_bytes});
}

RowSection SectionWriter::finish() {
  uint32_t row = 0;
  for (uint32_t bucket = 0; bucket <= section_.buckets(); ++bucket) {
    poll_at_record(bucket);
    for (; !hashes_.empty() && section_.bucket_of(hashes_.front()) < bucket; ++row)
      hashes_.pop_front();
    write_({reinterpret_cast<const char*>(&row), sizeof row});
  }
  return section_;
}

}  // namespace troupe
