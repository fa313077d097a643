#include "runtime/params/tables/cold_rows.hpp"

#include <algorithm>

#include "runtime/base/little_endian.hpp"
#include "runtime/params/tables/sparse_table.hpp"

namespace troupe {
namespace {

std::string prefix_bytes(uint32_t key_prefix) {
  std::string bytes;
  append_number(bytes, key_prefix);
  return bytes;
}

std::string bytes_of_key(ColdKey key) {
  std::string bytes = prefix_bytes(key.key_prefix);
  append_number(bytes, __builtin_bswap64(key.key));
  return bytes;
}

}  // namespace

template <class Use>
auto ColdRows::with_disk(Use use) {
  require_sound();
  try {
    return use();
  } catch (const Error& error) {
    // A ColdFailure has a remedy of its own, so that of the cause is left out.
    const std::string cause = in_one_line(error.what());
    std::call_once(first_failure_, [&] {
      cause_ = cause;
      failed_ = true;
    });
    throw ColdFailure(cause);
  }
}

void ColdRows::Writer::put(ColdKey key, std::optional<std::string> bytes) {
  constexpr size_t kBytesAtOnce = 128 << 10;
  if (bytes_ >= kBytesAtOnce) flush();
  if (!rows_.open_) {
    const std::lock_guard lock(rows_.opening_);
    if (!rows_.open_) {
      rows_.disk_ = rows_.with_disk([&] { return rows_.budget_.open_scratch(); });
      rows_.filter_words_ = static_cast<uint32_t>(
          std::clamp<uint64_t>(rows_.budget_.bytes() / 16 / sizeof(uint64_t), 1, UINT32_MAX));
      rows_.filter_ = Pages(rows_.filter_words_ * sizeof(uint64_t));
      rows_.open_ = true;
    }
  }
  if (bytes) {
    const auto [word, bits] = rows_.bits_of(key);
    word.fetch_or(bits, std::memory_order_relaxed);
  }
  bytes_ += 128 + (bytes ? bytes->size() : 0);
  changes_.insert_or_assign(bytes_of_key(key), std::move(bytes));
}

void ColdRows::Writer::flush() {
  if (!changes_.empty()) rows_.with_disk([&] { rows_.disk_->write(changes_); });
  changes_.clear();
  bytes_ = 0;
}

// The part of the budget above the limit is left for the scratch database and the Bloom filter,
// which are created only after a table has been refused.
bool ColdRows::grant(size_t bytes, bool loading) {
  const uint64_t budget = budget_.bytes();
  const uint64_t limit = loading ? budget / 2 : budget / 4 * 3;
  if (granted_ + bytes > budget / 8 && budget_.used() + bytes > limit) return false;
  granted_ += bytes;
  return true;
}

size_t ColdRows::chunk_floats() const {
  return std::clamp<size_t>(budget_.bytes() / 8192, 16, SparseTable::kChunkFloats);
}

std::pair<std::atomic_ref<uint64_t>, uint64_t> ColdRows::bits_of(ColdKey key) const {
  const uint64_t hash = mix(key.key + mix(key.key_prefix + 1));
  uint64_t bits = 0;
  for (int shift = 0; shift < 24; shift += 6) bits |= uint64_t{1} << (hash >> shift & 63);
  return {std::atomic_ref(filter_.as<uint64_t>()[scale_down(hash, filter_words_)]), bits};
}

bool ColdRows::may_have(ColdKey key) const {
  if (!open_) return false;
  const auto [word, bits] = bits_of(key);
  return (word.load(std::memory_order_relaxed) & bits) == bits;
}

std::vector<std::optional<std::string>> ColdRows::read(std::span<const ColdKey> keys) {
  std::vector<std::string> wanted(keys.size());
  std::ranges::transform(keys, wanted.begin(), bytes_of_key);
  return with_disk([&] { return disk_->read_many(wanted); });
}

// This does not go through `with_disk`: a scan changes nothing, and an error that `visit` throws is
// not the disk's fault.
void ColdRows::scan(uint32_t key_prefix, const Visit& visit) {
  require_sound();
  disk_->scan(prefix_bytes(key_prefix), [&](std::string_view key, std::string_view bytes) {
    visit(__builtin_bswap64(load_number<uint64_t>(key.substr(sizeof key_prefix))), bytes);
  });
}

void ColdRows::require_sound() const {
  if (failed_) throw ColdFailure(cause_);
}

}  // namespace troupe
