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

struct ServedWeights::Lookup {
  uint32_t table = 0;
  uint32_t place = 0;
  const ServedPartition* partition = nullptr;
  RowProbe base;
};

void ServedWeights::fill(Exchange& exchange) const {
  // These are enough for a whole row of a click log, and for all the cache misses that can overlap.
  constexpr size_t kLookupsAtOnce = 96;
  thread_local std::array<Lookup, kLookupsAtOnce> storage;
  const std::span<Lookup> lookups = storage;
  size_t count = 0;
  for (uint32_t table = 0; table < exchange.size(); ++table) {
    TableExchange& own = exchange[table];
    own.matrix = matrices[table].data();
    if (is_dense(specs[table])) continue;
    own.rows.resize(own.keys.size());
    own.stored.resize(own.keys.size());
    own.stand_ins.resize(own.keys.size() * specs[table].width());
    for (uint32_t place = 0; const uint64_t key : std::span(own.keys.data(), own.keys.size())) {
      const ServedPartition& partition = holder_of(key);
      const ServedSection& base = partition.tables[table].base;
      lookups[count++] = {table, place++, &partition,
                          base.file ? RowProbe(*base.file, base.section, key) : RowProbe()};
      if (count == kLookupsAtOnce) finish(lookups.first(std::exchange(count, 0)), exchange);
    }
  }
  finish(lookups.first(count), exchange);
  for (size_t table = 0; table < exchange.size(); ++table) {
    if (!is_dense(specs[table])) require_whole(table);
  }
}

// Rows are copied even if they are float32, so that a file that changes can do no harm later.
void ServedWeights::finish(std::span<Lookup> lookups, Exchange& exchange) const {
  for (Lookup& lookup : lookups) lookup.base.find_bucket();
  for (const Lookup& lookup : lookups) {
    TableExchange& own = exchange[lookup.table];
    const size_t width = specs[lookup.table].width();
    const std::span row(own.stand_ins.data() + lookup.place * width, width);
    const ServedPartition::Rows& rows = lookup.partition->tables[lookup.table];
    const char* changed = rows.changes.find(own.keys.data()[lookup.place]);
    const char* record = changed != nullptr ? changed : lookup.base.record();
    const RowSection& section = (changed != nullptr ? rows.changes : rows.base).section;
    const bool is_stored =
        record != nullptr && !has_expired(record, section, lookup.partition->clock);
    own.rows[lookup.place] = row.data();
    own.stored[lookup.place] = is_stored ? row.data() : nullptr;
    if (is_stored) {
      decode_row(section.type, record + sizeof(uint64_t), row);
    } else {
      std::ranges::fill(row, 0.0F);
    }
  }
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
