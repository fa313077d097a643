#include "runtime/storage/partition_file.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/row_chunks.hpp"

namespace troupe {
namespace {

/// Hashes a row with its table and key. A digest is the sum of these hashes, so it depends neither
/// on the order of the rows nor on how they are partitioned.
uint64_t row_digest(size_t table, const RowView& row) {
  return stable_hash({reinterpret_cast<const char*>(row.weights.data()), row.weights.size_bytes()},
                     Random{table, row.key}.next());
}

}  // namespace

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
  DraftFile draft(disk, join_path(folder, fmt::format("{:04}-draft-{:x}{}", number(id), epoch,
                                                      kRowsExtension)));
  std::optional<ChunkWriter> writer;
  if (!folder.empty()) writer.emplace(draft.create());
  RowPacker packer(tables, [&](const pb::RowChunk& chunk) { writer->write(chunk); });
  pb::SavedPartition saved;
  saved.set_partition(number(id));
  store.with(id, [&](const Partition& partition) {
    saved.set_steps(partition.steps());
    if (const uint64_t steps = partition.sparse_only_steps()) saved.set_sparse_only_steps(steps);
    saved.set_clock(partition.clock());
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
  saved.set_file(fmt::format("{:04}-{:016x}{}", number(id), saved.checksum(), kRowsExtension));
  draft.rename_to(join_path(folder, saved.file()));
  return saved;
}

void read_partition(Disk& disk, const std::string& folder, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit,
                    std::string_view remedy) {
  const std::string path = join_path(folder, partition.file());
  const auto damaged = [&](std::string_view why) {
    return Error("{}: the file is damaged: {}{}", path, why, remedy);
  };
  const auto file = disk.open(path, 0);
  Checksum checksum;
  uint64_t total = 0;
  std::string bytes;
  const auto read = [&](size_t count) {
    bytes.resize(count);
    if (file->fill(bytes) < count) throw damaged("it ends too early");
    checksum.add(bytes);
    total += count;
  };
  pb::RowChunk chunk;
  while (total < partition.bytes()) {
    read(sizeof(uint32_t));
    const auto size = load_number<uint32_t>(bytes);
    if (size > partition.bytes() - std::min(total, partition.bytes()))
      throw damaged("a chunk's size is impossible");
    read(size);
    if (!chunk.ParseFromString(bytes)) throw damaged("a chunk cannot be read");
    try {
      visit(chunk);
    } catch (const ColdFailure&) {
      throw;
    } catch (const Error& error) {
      throw damaged(error.what());
    }
  }
  if (checksum.value() != partition.checksum()) throw damaged("its checksum is wrong");
}

bool is_partition_file(std::string_view name) {
  return name.ends_with(kRowsExtension) && name.find('/') == std::string_view::npos;
}

}  // namespace troupe
