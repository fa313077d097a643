#include "runtime/storage/checkpoint.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/storage/row_chunks.hpp"

namespace troupe {
namespace {

/// Whether a chain may take another delta. Once it is long, or its deltas are as large as its base,
/// a new base is written instead. That bounds the time that loading takes.
bool has_room_for_delta(const pb::TableFiles::Chain& chain) {
  constexpr int kMaxFiles = 32;
  uint64_t bytes = 0;
  for (const pb::SavedPartition& file : chain.files()) bytes += file.bytes();
  return chain.files_size() < kMaxFiles && bytes < 2 * chain.files(0).bytes();
}

}  // namespace

CheckpointWriter::CheckpointWriter(Disk& disk, const std::string& state,
                                   std::shared_ptr<ParameterStore> store, pb::Capture request,
                                   bool deltas)
    : disk_(disk),
      folder_(checkpoint_folder(state)),
      store_(std::move(store)),
      request_(std::move(request)),
      deltas_(deltas),
      streams_(store_->tables().cold != nullptr),
      next_(store_->tables().owned.rank) {}

void CheckpointWriter::copy_all() {
  store_->at_step(request_.steps(), [this] {
    while (has_uncopied()) {
      while (!copies_.empty() && (streams_ || copied_bytes_ > kMaxCopiedBytes)) write_first();
      copy_next();
    }
  });
}

pb::TableFiles CheckpointWriter::finish() {
  while (has_uncopied() || !copies_.empty()) copies_.empty() ? copy_next() : write_first();
  disk_.sync_folder(folder_);
  return written_;
}

void CheckpointWriter::copy_next() {
  const Tables& tables = store_->tables();
  Copy& copy = copies_.emplace_back(Copy{PartitionId{next_}});
  if (deltas_) copy.chain = request_.last().chains(static_cast<int>(next_));
  next_ += tables.owned.shards;
  RowPacker packer(tables, [&](pb::RowChunk& chunk) {
    if (streams_) return write(copy, chunk);
    copy.bytes += chunk.SpaceUsedLong();
    copy.chunks.push_back(std::move(chunk));
  });
  store_->with(copy.id, [&](Partition& partition) {
    if (deltas_ && !partition.has_changed()) return;
    if (deltas_ && !has_room_for_delta(copy.chain)) copy.chain.Clear();
    pb::Applied applied =
        partition.take_changes(copy.chain.files().empty(), [&](size_t table, const RowView& row) {
          require_finite(tables.all[table].spec, row);
          packer.add(table, row);
        });
    packer.flush();
    *copy.chunks.emplace_back().mutable_applied() = std::move(applied);
  });
  copied_bytes_ += copy.bytes;
}

void CheckpointWriter::write(Copy& copy, const pb::RowChunk& chunk) {
  if (!copy.writer) {
    pb::SavedPartition& file = *copy.chain.add_files();
    file.set_partition(number(copy.id));
    file.set_file(fmt::format("{:016x}-{:04}-{}{}", request_.name().epoch(), file.partition(),
                              request_.name().number(), kRowsExtension));
    disk_.make_folder(folder_);
    copy.writer = std::make_unique<ChunkWriter>(disk_.create(join_path(folder_, file.file())));
  }
  copy.writer->write(chunk);
}

void CheckpointWriter::write_first() {
  Copy& copy = copies_.front();
  for (const pb::RowChunk& chunk : copy.chunks) write(copy, chunk);
  if (copy.writer) copy.writer->finish(*copy.chain.mutable_files()->rbegin());
  *written_.add_chains() = std::move(copy.chain);
  copied_bytes_ -= copy.bytes;
  copies_.pop_front();
}

void load_checkpoint(Disk& disk, const std::string& state, const pb::TableFiles& files,
                     ParameterStore& store) {
  const Tables& tables = store.tables();
  for (uint32_t id = tables.owned.rank; id < tables.partitions; id += tables.owned.shards) {
    store.with(PartitionId{id}, [&](Partition& partition) {
      pb::Applied applied;
      const auto load = [&](const pb::RowChunk& chunk) {
        if (chunk.has_applied()) applied = chunk.applied();
        const size_t planes = tables.optimizer_of(table_of(chunk, tables.all.size())).planes;
        unpack_rows(chunk, tables, planes, [&](const RowView& row) {
          if (store.owner(chunk.table(), row.key) != PartitionId{id}) {
            throw Error("it has another partition's row");
          }
          partition.restore(chunk.table(), row, planes);
        });
      };
      for (const pb::SavedPartition& file : files.chains(static_cast<int>(id)).files()) {
        read_partition(disk, checkpoint_folder(state), file, load, "");
      }
      partition.resume(applied);
    });
  }
}

void prune_checkpoints(Disk& disk, const std::string& state, OwnedPartitions owned,
                       const pb::Prune& prune) {
  const std::string folder = checkpoint_folder(state);
  if (!disk.info(folder)) return;
  std::set<std::string> kept;
  for (const pb::TableFiles& files : prune.kept()) {
    for (const pb::TableFiles::Chain& chain : files.chains()) {
      for (const pb::SavedPartition& file : chain.files()) kept.insert(file.file());
    }
  }
  for (const std::string& name : disk.list(folder)) {
    const std::vector<std::string> parts = absl::StrSplit(name, '-');
    uint64_t epoch = 0;
    uint32_t partition = 0;
    const bool ours = is_partition_file(name) && parts.size() > 2 &&
                      absl::SimpleHexAtoi(parts[0], &epoch) &&
                      absl::SimpleAtoi(parts[1], &partition) && owned.has(PartitionId{partition});
    if (ours && is_earlier_epoch(epoch, prune.epoch() + 1) && !kept.contains(name))
      disk.remove(join_path(folder, name));
  }
}

}  // namespace troupe
