#include "runtime/params/tables/tiered_table.hpp"

#include <algorithm>

namespace troupe {
namespace {

// These are the offsets of a row's notes, in floats before its values. The stamp lies before the
// count. If rows can expire, the RowActivity lies before the stamp.
constexpr size_t kStampAt = SparseTable::kCountFloats + 1;
constexpr size_t kUpdatedAt = kStampAt + 2;
constexpr size_t kScoreAt = kUpdatedAt + 1;
/// This bit of a stamp is set while the copy on disk is up to date.
constexpr uint32_t kClean = ~RowPins::kMask;
/// The age that a row is given when it is loaded, so that it counts as long unused.
constexpr uint32_t kLoadedAge = 1 << 20;

template <class Note>
Note note_at(const float* row, size_t before) {
  Note note = 0;
  std::memcpy(&note, row - before, sizeof note);
  return note;
}

template <class Note>
void set_note(float* row, size_t before, Note note) {
  std::memcpy(row - before, &note, sizeof note);
}

uint32_t stamp_of_row(const float* row) { return note_at<uint32_t>(row, kStampAt); }

}  // namespace

TieredTable::TieredTable(const Tables& tables, PartitionId partition, const uint64_t& clock,
                         uint32_t key_prefix, size_t floats_per_row)
    : tables_(tables),
      cold_(tables.cold.get()),
      partition_(partition),
      clock_(clock),
      key_prefix_(key_prefix),
      floats_(floats_per_row),
      expires_(tables.expiry.is_on()),
      moves_rows_(tables.moves_rows()),
      hot_(floats_per_row,
           moves_rows_ ? (expires_ ? kScoreAt : kStampAt) - SparseTable::kCountFloats : 0,
           cold_ != nullptr ? std::optional(cold_->chunk_floats()) : std::nullopt) {}

RowActivity TieredTable::activity_of(const float* row) {
  return {note_at<uint64_t>(row, kUpdatedAt), note_at<float>(row, kScoreAt)};
}

void TieredTable::set_activity(float* row, RowActivity activity) {
  set_note(row, kUpdatedAt, activity.updated);
  set_note(row, kScoreAt, activity.score);
}

bool TieredTable::has_expired(const float* row) const {
  return expires_ && tables_.expiry.has_expired(activity_of(row), clock_);
}

float* TieredTable::stamped(float* row) const {
  if (row == nullptr || has_expired(row)) return nullptr;
  set_note(row, kStampAt, (stamp_of_row(row) & kClean) | tables_.pins.now());
  return row;
}

void TieredTable::look_up(const KeySet& keys, float** rows, std::vector<ColdRead>& reads) {
  hot_.find_many(keys.data(), keys.in(partition_), rows);
  if (!moves_rows_) return;
  for (const uint32_t i : keys.in(partition_)) {
    if (rows[i] == nullptr && may_be_cold(keys.key(i))) {
      reads.push_back({partition_, this, {key_prefix_, keys.key(i)}, sheddings_, &rows[i]});
    }
    rows[i] = stamped(rows[i]);
  }
}

void TieredTable::finish(const ColdRead& read, const std::optional<std::string>& bytes) {
  const bool stale = read.sheddings != sheddings_ || hot_.find(read.key.key) != nullptr;
  *read.place = stale ? find(read.key.key) : revive(read.key.key, bytes);
}

float* TieredTable::find(uint64_t key) {
  float* row = hot_.find(key);
  if (!moves_rows_) return row;
  if (row != nullptr || !may_be_cold(key)) return stamped(row);
  return revive(key, cold_->read(std::array{ColdKey{key_prefix_, key}})[0]);
}

float* TieredTable::revive(uint64_t key, const std::optional<std::string>& bytes) {
  if (!bytes) return nullptr;
  make_room(false);
  float* row = hot_.add_again(key, *bytes);
  set_note(row, kStampAt, kClean | tables_.pins.now());
  ++cold_->rows_fetched;
  return stamped(row);
}

float* TieredTable::add(uint64_t key) {
  if (!moves_rows_) return hot_.add(key);
  float* row = expires_ ? hot_.find(key) : nullptr;
  if (row != nullptr) {
    std::fill_n(row, floats_, 0.0F);
    SparseTable::set_count(row, 0);
  } else {
    ++births_;
    make_room(false);
    row = hot_.add(key);
  }
  if (expires_) set_activity(row, {clock_});
  set_note(row, kStampAt, tables_.pins.now());
  return row;
}

float* TieredTable::restore(uint64_t key) {
  float* row = hot_.find(key);
  if (row == nullptr && moves_rows_) make_room(true);
  if (row == nullptr) row = hot_.add(key);
  if (moves_rows_) set_note(row, kStampAt, (tables_.pins.now() - kLoadedAge) & RowPins::kMask);
  return row;
}

void TieredTable::note_update(float* row, uint32_t occurrences, uint32_t clicks) {
  set_note(row, kStampAt, stamp_of_row(row) & ~kClean);
  if (!expires_) return;
  set_activity(
      row, tables_.expiry.after_update(activity_of(row), clock_, static_cast<float>(occurrences),
                                       static_cast<float>(clicks)));
}

// A sweep visits every row, so the next one waits until the new rows number half of those that the
// last one left.
void TieredTable::make_room(bool loading) {
  if (hot_.growth() > 0 && expires_ && !loading && births_ > survivors_ / 2) sweep();
  if (hot_.growth() > 0 && cold_ != nullptr && !cold_->grant(hot_.growth(), loading)) shed();
}

// About a quarter of the rows move to disk: those that are rare and have long been unused. Ties are
// broken at random, or else one end of the index would empty while the other filled up.
void TieredTable::shed() {
  constexpr size_t kSample = 256;
  constexpr uint64_t kCommon = 256;
  const RowPins::Moment moment = tables_.pins.moment();
  const auto coldness = [&](uint64_t key, const float* row) {
    if (moment.holds(stamp_of_row(row))) return 0.0F;
    const auto lot = static_cast<float>(1024 + (mix(key + sheddings_ + 1) >> 57));
    return lot * static_cast<float>(moment.age(stamp_of_row(row))) /
           static_cast<float>(1 + std::min(SparseTable::count_of(row), kCommon));
  };
  std::vector<float> sample;
  hot_.walk([&](uint64_t key, const float* row) {
    sample.push_back(coldness(key, row));
    return sample.size() < kSample;
  });
  std::ranges::sort(sample, std::greater());
  if (sample.empty() || sample[0] == 0) return;
  const float least = std::max(sample[sample.size() / 4], 1.0F);

  std::vector<uint64_t> leaving;
  ColdRows::Writer writer(*cold_);
  hot_.walk([&](uint64_t key, const float* row) {
    if (coldness(key, row) < least) return true;
    leaving.push_back(key);
    if ((stamp_of_row(row) & kClean) == 0)
      writer.put({key_prefix_, key}, std::string(hot_.bytes_of(row)));
    return true;
  });
  if (hot_.listed() > 0) {
    const std::vector<uint64_t> keys = hot_.take_list();
    writer.put(
        {key_prefix_ + 1, cold_lists_++},
        std::string(reinterpret_cast<const char*>(keys.data()), std::span(keys).size_bytes()));
  }
  writer.flush();
  for (const uint64_t key : leaving) hot_.erase(key);
  cold_->rows_shed += leaving.size();
  has_cold_ = true;
  ++sheddings_;
}

// A copy on disk is never newer than its row in memory, so if the row has expired, the copy has
// too.
void TieredTable::sweep() {
  const RowPins::Moment moment = tables_.pins.moment();
  std::vector<uint64_t> expired;
  hot_.walk([&](uint64_t key, const float* row) {
    if (has_expired(row) && !moment.holds(stamp_of_row(row))) expired.push_back(key);
    return true;
  });
  for (const uint64_t key : expired) hot_.erase(key);
  survivors_ = hot_.size();
  births_ = 0;
  if (!has_cold_) return;
  ColdRows::Writer writer(*cold_);
  cold_->scan(key_prefix_, [&](uint64_t key, std::string_view bytes) {
    bool alive = false;
    visit_cold(key, bytes, [&](uint64_t /*key*/, float* /*row*/) { alive = true; });
    alive ? void(++survivors_) : writer.put({key_prefix_, key}, std::nullopt);
  });
  writer.flush();
}

void TieredTable::visit_cold(uint64_t key, std::string_view bytes, const Visit& visit) const {
  copy_.resize(hot_.head_floats() + floats_);
  bytes.copy(reinterpret_cast<char*>(copy_.data()), std::span(copy_).size_bytes());
  float* row = copy_.data() + hot_.head_floats();
  if (!has_expired(row)) visit(key, row);
}

void TieredTable::for_each(const Visit& visit) const {
  hot_.for_each([&](uint64_t key, float* row) {
    if (!has_expired(row)) visit(key, row);
  });
  if (!has_cold_) return;
  cold_->scan(key_prefix_, [&](uint64_t key, std::string_view bytes) {
    if (hot_.find(key) == nullptr) visit_cold(key, bytes, visit);
  });
}

void TieredTable::mark_all_saved() {
  hot_.mark_all_saved();
  cold_lists_ = 0;
}

void TieredTable::take_changed(const Visit& visit) {
  constexpr size_t kReadAtOnce = 256;
  const auto take = [&](const std::vector<uint64_t>& listed) {
    std::vector<uint64_t> absent = hot_.save(listed, visit);
    std::ranges::sort(absent);
    for (size_t first = 0; first < absent.size() && has_cold_; first += kReadAtOnce) {
      std::vector<ColdKey> keys;
      for (size_t i = first; i < std::min(first + kReadAtOnce, absent.size()); ++i) {
        keys.push_back({key_prefix_, absent[i]});
      }
      for (size_t i = first; const auto& bytes : cold_->read(keys)) {
        if (bytes) visit_cold(absent[i], *bytes, visit);
        ++i;
      }
    }
  };
  take(hot_.take_list());
  for (; cold_lists_ > 0; --cold_lists_) {
    const std::string bytes =
        cold_->read(std::array{ColdKey{key_prefix_ + 1, cold_lists_ - 1}})[0].value();
    std::vector<uint64_t> listed(bytes.size() / sizeof(uint64_t));
    bytes.copy(reinterpret_cast<char*>(listed.data()), bytes.size());
    take(listed);
  }
}

}  // namespace troupe
