#include "runtime/storage/partition_file.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/error.hpp"
#include "runtime/storage/checksum.hpp"
#include "runtime/storage/little_endian.hpp"

namespace troupe {
namespace {

constexpr int kFloatsInChunk = 1 << 16;
/// Far above any chunk that is written.
constexpr uint32_t kMaxChunkBytes = 16 << 20;
constexpr std::string_view kExtension = ".troupe-rows";

class PartitionWriter {
 public:
  PartitionWriter(Disk& disk, const std::string& folder, PartitionId id, size_t planes)
      : disk_(disk),
        folder_(folder),
        id_(id),
        planes_(planes),
        draft_(join_path(folder, fmt::format("{:04}-draft{}", number(id), kExtension))),
        sink_(disk.create(draft_)) {}

  void add(size_t table, const RowView& row) {
    if (table != chunk_.table() || chunk_.values_size() >= kFloatsInChunk) flush();
    chunk_.set_table(static_cast<uint32_t>(table));
    chunk_.add_keys(row.key);
    chunk_.add_counts(row.count);
    for (size_t plane = 0; plane <= planes_; ++plane) {
      chunk_.mutable_values()->Add(row.plane(plane).begin(), row.plane(plane).end());
    }
  }

  void finish(pb::SavedPartition& saved) {
    flush();
    sink_->sync();
    saved.set_bytes(bytes_);
    saved.set_checksum(checksum_.value());
    saved.set_file(fmt::format("{:04}-{:016x}{}", number(id_), saved.checksum(), kExtension));
    disk_.rename(draft_, join_path(folder_, saved.file()));
  }

 private:
  void flush() {
    if (chunk_.keys().empty()) return;
    frame_.clear();
    append_number(frame_, static_cast<uint32_t>(chunk_.ByteSizeLong()));
    chunk_.AppendToString(&frame_);
    chunk_.Clear();
    checksum_.add(frame_);
    bytes_ += frame_.size();
    sink_->write(frame_);
  }

  Checksum checksum_;
  Disk& disk_;
  std::string folder_;
  PartitionId id_;
  size_t planes_;
  std::string draft_;
  std::unique_ptr<Sink> sink_;
  pb::RowChunk chunk_;
  std::string frame_;
  uint64_t bytes_ = 0;
};

/// Rows' hashes are added, so the digest does not depend on their order or on the partitions.
uint64_t row_digest(size_t table, const RowView& row) {
  return stable_hash({reinterpret_cast<const char*>(row.weights.data()), row.weights.size_bytes()},
                     Random{table, row.key}.next());
}

void require_finite(const pb::TableSpec& table, const RowView& row) {
  if (std::ranges::all_of(row.weights, [](float weight) { return std::isfinite(weight); })) return;
  throw Error(
      "the last updates left NaN or infinite weights in table {}\n  try a lower "
      "--learning-rate, or scale down large input values",
      quote(table.name()));
}

}  // namespace

pb::SavedPartition save_partition(Disk& disk, const std::string& folder, Store& store,
                                  PartitionId id) {
  const Tables& tables = store.tables();
  std::optional<PartitionWriter> writer;
  if (!folder.empty()) writer.emplace(disk, folder, id, tables.optimizer.planes);
  pb::SavedPartition saved;
  saved.set_partition(number(id));
  store.with(id, [&](const Partition& partition) {
    saved.set_steps(partition.steps());
    for (size_t table = 0; table < tables.all.size(); ++table) {
      uint64_t rows = 0;
      partition.for_each_row(table, [&](const RowView& row) {
        require_finite(tables.all[table].spec, row);
        saved.set_digest(saved.digest() + row_digest(table, row));
        ++rows;
        if (writer) writer->add(table, row);
      });
      saved.add_rows(rows);
    }
  });
  if (writer) writer->finish(saved);
  return saved;
}

void read_partition(Disk& disk, const std::string& folder, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit) {
  const std::string path = join_path(folder, partition.file());
  const auto damaged = [&](std::string_view why) {
    return Error("{}: the file is damaged: {}\n  restore the model from a copy", path, why);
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
    if (size > kMaxChunkBytes) throw damaged("a chunk's size is impossible");
    read(size);
    if (!chunk.ParseFromString(bytes)) throw damaged("a chunk cannot be read");
    try {
      visit(chunk);
    } catch (const Error& error) {
      throw damaged(error.what());
    }
  }
  if (checksum.value() != partition.checksum()) throw damaged("its checksum is wrong");
}

bool is_partition_file(std::string_view name) {
  return name.ends_with(kExtension) && name.find('/') == std::string_view::npos;
}

}  // namespace troupe
