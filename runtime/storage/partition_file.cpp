#include "runtime/storage/partition_file.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/host/pacing.hpp"
#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/indexed_file.hpp"
#include "runtime/storage/row_chunks.hpp"

namespace troupe {

uint64_t row_digest(size_t table, const RowView& row) {
  return stable_hash({reinterpret_cast<const char*>(row.weights.data()), row.weights.size_bytes()},
                     Random{table, row.key}.next());
}

std::string draft_of_partition(const std::string& folder, PartitionId id, uint64_t epoch) {
  return join_path(folder, fmt::format("{:04}-draft-{:x}{}", number(id), epoch, kRowsExtension));
}

pb::SavedPartition counters_of(PartitionId id, const Partition& partition) {
  pb::SavedPartition saved;
  saved.set_partition(number(id));
  saved.set_steps(partition.steps());
  if (const uint64_t steps = partition.sparse_only_steps()) saved.set_sparse_only_steps(steps);
  saved.set_clock(partition.clock());
  return saved;
}

void name_after_content(pb::SavedPartition& saved) {
  saved.set_file(
      fmt::format("{:04}-{:016x}{}", saved.partition(), saved.checksum(), kRowsExtension));
}

void ChunkWriter::write(const pb::RowChunk& chunk) {
  frame_.clear();
  append_number(frame_, static_cast<uint32_t>(chunk.ByteSizeLong()));
  chunk.AppendToString(&frame_);
  checksum_.add(frame_);
  bytes_ += frame_.size();
  sink_->write(frame_);
}

void ChunkWriter::finish(pb::SavedPartition& file) {
  sink_->sync();
  file.set_bytes(bytes_);
  file.set_checksum(checksum_.value());
}

pb::SavedPartition save_partition(Disk& disk, const std::string& folder, ParameterStore& store,
                                  PartitionId id, uint64_t epoch) {
  const Tables& tables = store.tables();
  DraftFile draft(disk, draft_of_partition(folder, id, epoch));
  std::optional<ChunkWriter> writer;
  if (!folder.empty()) writer.emplace(draft.create());
  RowPacker packer(tables, [&](const pb::RowChunk& chunk) { writer->write(chunk); });
  pb::SavedPartition saved;
  store.with(id, [&](const Partition& partition) {
    saved = counters_of(id, partition);
    for (size_t table = 0; table < tables.all.size(); ++table) {
      uint64_t rows = 0;
      partition.for_each_row(table, [&](const RowView& row) {
        require_finite(tables.all[table].spec, row);
        saved.set_digest(saved.digest() + row_digest(table, row));
        ++rows;
        if (writer) packer.add(table, row);
      });
      saved.add_rows(rows);
      if (writer)
        partition.for_each_waiting(table, [&](const RowView& id) { packer.add(table, id); });
    }
  });
  if (!writer) return saved;
  packer.flush();
  writer->finish(saved);
  name_after_content(saved);
  draft.rename_to(join_path(folder, saved.file()));
  return saved;
}

void read_partition(Disk& disk, const std::string& folder, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit,
                    std::string_view remedy) {
  const std::string path = join_path(folder, partition.file());
  read_partition(*disk.open(path, 0), path, partition, visit, remedy);
}

void read_partition(Source& file, const std::string& path, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit,
                    std::string_view remedy) {
  constexpr size_t kBytesBetweenPolls = 64 << 10;
  Checksum checksum;
  uint64_t total = 0;
  std::string bytes;
  // A failure to read is passed on as it is, because it does not mean that the file is damaged.
  bool is_reading = false;
  const auto read = [&](size_t count) -> std::string_view {
    bytes.resize(count);
    for (size_t at = 0; at < count; at += kBytesBetweenPolls) {
      const auto piece = std::span(bytes).subspan(at, std::min(kBytesBetweenPolls, count - at));
      is_reading = true;
      Pacing::poll();
      const bool is_whole = file.fill(piece) == piece.size();
      is_reading = false;
      if (!is_whole) throw Error("it ends too early");
      checksum.add({piece.data(), piece.size()});
    }
    total += count;
    return bytes;
  };
  const uint64_t end =
      partition.has_indexed() ? partition.indexed().chunk_bytes() : partition.bytes();
  try {
    for (pb::RowChunk chunk; total < end; visit(chunk)) {
      const auto size = load_number<uint32_t>(read(sizeof(uint32_t)));
      if (size > end - std::min(total, end)) throw Error("a chunk's size is impossible");
      read(size);
      if (!chunk.ParseFromString(bytes)) throw Error("a chunk cannot be read");
    }
    if (partition.has_indexed()) read_indexed_rows(partition, read, visit);
    if (checksum.value() != partition.checksum()) throw Error("its checksum is wrong");
  } catch (const ColdFailure&) {
    throw;
  } catch (const Error& error) {
    if (is_reading) throw;
    throw Error("{}: the file is damaged: {}{}", path, error.what(), remedy);
  }
}

bool is_partition_file(std::string_view name) {
  return name.ends_with(kRowsExtension) && name.find('/') == std::string_view::npos;
}

}  // namespace troupe
