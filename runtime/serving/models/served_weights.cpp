#include "runtime/serving/models/served_weights.hpp"

#include "runtime/host/pacing.hpp"

namespace troupe {

void ModelVersion::fill(Exchange& exchange) const { weights->fill(exchange); }

void ModelVersion::for_each_row(size_t table, const VisitRow& visit) const {
  weights->for_each_row(table, visit);
}

void ServedWeights::put_activity(RowActivity activity, char* bytes) {
  std::memcpy(bytes, &activity.updated, sizeof activity.updated);
  std::memcpy(bytes + sizeof activity.updated, &activity.score, sizeof activity.score);
}

bool ServedWeights::has_expired(const char* record, const RowSection& section,
                                uint64_t clock) const {
  if (!expiry.is_on()) return false;
  ByteCursor bytes({record + section.record_bytes - kActivityBytes, kActivityBytes});
  return expiry.has_expired({bytes.number<uint64_t>(), bytes.number<float>()}, clock);
}

void ServedWeights::fill(Exchange& exchange) const {
  for (size_t table = 0; table < exchange.size(); ++table) {
    exchange[table].matrix = matrices[table].data();
    if (!is_dense(specs[table])) fill_rows(table, exchange[table]);
  }
}

// Rows are copied even if they are float32, so that a file that changes can do no harm later.
void ServedWeights::fill_rows(size_t table, TableExchange& exchange) const {
  constexpr size_t kLead = 12;
  const size_t width = specs[table].width();
  const size_t count = exchange.keys.size();
  const uint64_t* keys = exchange.keys.data();
  exchange.rows.resize(count);
  exchange.stored.resize(count);
  exchange.stand_ins.resize(count * width);
  const auto expect = [&](size_t i, auto part) {
    const ServedSection& base = holder_of(keys[i]).tables[table].base;
    if (base.file) (*base.file.*part)(base.section, keys[i]);
  };
  // Three keys at different stages are worked on at once, so that their cache misses overlap.
  for (size_t ahead = 0; ahead < count + 2 * kLead; ++ahead) {
    if (ahead < count) expect(ahead, &RowFile::expect_entry);
    if (ahead >= kLead && ahead < count + kLead) expect(ahead - kLead, &RowFile::expect_records);
    if (ahead < 2 * kLead) continue;
    const size_t i = ahead - 2 * kLead;
    float* row = exchange.stand_ins.data() + i * width;
    exchange.rows[i] = row;
    exchange.stored[i] = read_row(table, keys[i], {row, width}) ? row : nullptr;
    if (exchange.stored[i] == nullptr) std::fill_n(row, width, 0.0F);
  }
  require_whole(table);
}

bool ServedWeights::read_row(size_t table, uint64_t key, std::span<float> row) const {
  const ServedPartition& partition = holder_of(key);
  const ServedPartition::Rows& rows = partition.tables[table];
  for (const ServedSection* part : {&rows.changes, &rows.base}) {
    const char* record = part->find(key);
    if (record == nullptr) continue;
    if (has_expired(record, part->section, partition.clock)) return false;
    decode_row(part->section.type, record + sizeof key, row);
    return true;
  }
  return false;
}

void ServedWeights::require_whole(size_t table) const {
  for (const ServedPartition& partition : partitions) {
    if (const auto& file = partition.tables[table].base.file) file->require_whole();
  }
}

void ServedWeights::for_each_row(size_t table, const ModelVersion::VisitRow& visit) const {
  constexpr uint32_t kRowsBetweenPolls = 128;
  std::vector<float> row(specs[table].width());
  for (const ServedPartition& partition : partitions) {
    const ServedPartition::Rows& rows = partition.tables[table];
    for (const ServedSection* part : {&rows.changes, &rows.base}) {
      for (uint32_t i = 0; i < part->section.rows; ++i) {
        if (i % kRowsBetweenPolls == 0) Pacing::poll();
        const char* record = part->record(i);
        const uint64_t key = key_of_record(record);
        if (part == &rows.base && rows.changes.find(key) != nullptr) continue;
        if (has_expired(record, part->section, partition.clock)) continue;
        decode_row(part->section.type, record + sizeof key, row);
        visit(key, row);
      }
    }
  }
  require_whole(table);
}

std::vector<std::shared_ptr<const RowFile>> ServedWeights::files() const {
  std::vector<std::shared_ptr<const RowFile>> all;
  for (const ServedPartition& partition : partitions) {
    for (const ServedPartition::Rows& rows : partition.tables) {
      for (const auto& file : {rows.base.file, rows.changes.file}) {
        if (file && (all.empty() || all.back() != file)) all.push_back(file);
      }
    }
  }
  return all;
}

}  // namespace troupe
