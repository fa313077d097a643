#include "runtime/storage/indexed_file.hpp"

#include <absl/cleanup/cleanup.h>
#include <google/protobuf/io/coded_stream.h>

#include "runtime/base/proto_arrays.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/storage/draft_file.hpp"
#include "runtime/storage/row_chunks.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

/// Writes a file, and ends it with a checksum for each block.
class BlockWriter {
 public:
  explicit BlockWriter(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {}

  uint64_t size() const { return size_; }

  void write(std::string_view bytes) {
    size_ += bytes.size();
    buffer_ += bytes;
    if (buffer_.size() >= 16 * IndexedLayout::kBlockBytes)
      flush(buffer_.size() - buffer_.size() % IndexedLayout::kBlockBytes);
  }

  void finish(pb::SavedPartition& file) {
    flush(buffer_.size());
    whole_.add(list_);
    sink_->write(list_);
    sink_->sync();
    file.set_bytes(size_ + list_.size());
    file.set_checksum(whole_.value());
    file.mutable_indexed()->set_list_checksum(stable_hash(list_));
  }

 private:
  void flush(size_t count) {
    const std::string_view front(buffer_.data(), count);
    for (size_t at = 0; at < count; at += IndexedLayout::kBlockBytes)
      append_number(list_, stable_hash(front.substr(at, IndexedLayout::kBlockBytes)));
    whole_.add(front);
    sink_->write(front);
    buffer_.erase(0, count);
  }

  Checksum whole_;
  std::unique_ptr<Sink> sink_;
  std::string buffer_;
  std::string list_;
  uint64_t size_ = 0;
};

/// Writes the tables of one partition.
struct IndexedSave {
  const Partition& partition;
  const Tables& tables;
  BlockWriter& file;
  pb::SavedPartition& saved;
  RoundingError& error;

  void note_row(size_t table, const RowView& row) const {
    saved.set_digest(saved.digest() + row_digest(table, row));
    ++saved.mutable_rows()->at(static_cast<int>(table));
  }

  void write_dense() const {
    RowPacker packer(tables, [&](const pb::RowChunk& chunk) {
      std::string frame;
      append_sized(frame, chunk.SerializeAsString());
      file.write(frame);
    });
    for (size_t table = 0; table < tables.all.size(); ++table) {
      if (!is_dense(tables.all[table].spec)) continue;
      partition.for_each_row(table, [&](const RowView& block) {
        require_finite(tables.all[table].spec, block);
        note_row(table, block);
        packer.add(table, block);
      });
    }
    packer.flush();
    saved.mutable_indexed()->set_chunk_bytes(file.size());
  }

  /// Returns the table's records in order. Each is followed by its row's count.
  RecordSorter round_rows(size_t table, const RowSection& section) const {
    RecordSorter records(section.record_bytes + sizeof(uint64_t));
    std::vector<float> rounded(tables.all[table].spec.width());
    partition.for_each_row(table, [&](const RowView& row) {
      require_finite(tables.all[table].spec, row);
      char* bytes = records.add(row.key);
      encode_row(section.type, row.weights, bytes);
      std::memcpy(bytes + row_bytes(section.type, rounded.size()), &row.count, sizeof row.count);
      decode_row(section.type, bytes, rounded);
      note_row(table, {row.key, row.count, rounded, rounded.size()});
      for (size_t i = 0; i < rounded.size(); ++i) {
        const double weight = row.weights[i];
        const double moved = std::abs(weight - rounded[i]);
        error.squared_errors += moved * moved;
        error.squared_weights += weight * weight;
        error.largest = std::max(error.largest, moved);
      }
    });
    records.sort();
    return records;
  }

  void write_sparse(size_t table, pb::RowType type) const {
    const uint32_t width = tables.all[table].spec.width();
    if (row_bytes(type, width) >= row_bytes(pb::FLOAT32, width)) type = pb::FLOAT32;
    const RowSection section{type, sizeof(uint64_t) + row_bytes(type, width)};
    const RecordSorter records = round_rows(table, section);
    const uint64_t start = file.size();
    for (size_t i = 0; i < records.size(); ++i) {
      std::array<uint8_t, 10> count{};
      const uint8_t* end = CodedOutputStream::WriteVarint64ToArray(
          load_number<uint64_t>({records[i] + section.record_bytes, sizeof(uint64_t)}),
          count.data());
      file.write({reinterpret_cast<char*>(count.data()), static_cast<size_t>(end - count.data())});
    }
    pb::IndexedRows::Section& described = *saved.mutable_indexed()->add_sections();
    described.set_table(static_cast<uint32_t>(table));
    described.set_width(width);
    described.set_type(type);
    described.set_count_bytes(file.size() - start);
    SectionWriter writer(section, [&](std::string_view bytes) { file.write(bytes); });
    for (size_t i = 0; i < records.size(); ++i) writer.add(records[i]);
    described.set_rows(writer.finish().rows);
  }
};

pb::SavedPartition save_indexed_partition(Disk& disk, const std::string& folder,
                                          ParameterStore& store, PartitionId id, pb::RowType type,
                                          RoundingError& error) {
  const Tables& tables = store.tables();
  DraftFile draft(disk, draft_of_partition(folder, id, 0));
  BlockWriter file(draft.create());
  pb::SavedPartition saved;
  store.with(id, [&](const Partition& partition) {
    saved = counters_of(id, partition);
    saved.mutable_rows()->Resize(static_cast<int>(tables.all.size()), 0);
    const IndexedSave save{partition, tables, file, saved, error};
    save.write_dense();
    for (size_t table = 0; table < tables.all.size(); ++table) {
      if (!is_dense(tables.all[table].spec)) save.write_sparse(table, type);
    }
  });
  file.finish(saved);
  name_after_content(saved);
  draft.rename_to(join_path(folder, saved.file()));
  return saved;
}

}  // namespace

IndexedLayout::IndexedLayout(const pb::SavedPartition& partition)
    : checked_bytes(partition.indexed().chunk_bytes()) {
  const uint64_t size = partition.bytes();
  bool fits = checked_bytes <= size && size < uint64_t{1} << 56;
  for (const pb::IndexedRows::Section& part : partition.indexed().sections()) {
    const RowSection& section = sections.emplace_back(
        RowSection{part.type(), sizeof(uint64_t) + row_bytes(part.type(), part.width()),
                   part.rows(), checked_bytes + part.count_bytes()});
    checked_bytes = section.end();
    fits = fits && part.count_bytes() <= size && section.rows <= size / section.record_bytes &&
           checked_bytes <= size;
  }
  const uint64_t blocks = (checked_bytes + kBlockBytes - 1) / kBlockBytes;
  if (!fits || checked_bytes + blocks * sizeof(uint64_t) != size)
    throw Error("its parts do not add up to its size");
}

pb::SavedModel save_for_serving(Disk& disk, const std::string& folder, pb::SavedModel model,
                                ParameterStore& weights, pb::RowType type, RoundingError& error) {
  model.set_row_type(type);
  model.mutable_job()->clear_optimizer();
  model.mutable_job()->clear_dense_optimizer();
  model.mutable_job()->mutable_optimizer()->set_name("sgd");
  absl::Cleanup discard = [&] { remove_unsaved_files(disk, folder); };
  for (pb::SavedPartition& file : *model.mutable_partitions()) {
    file =
        save_indexed_partition(disk, folder, weights, PartitionId{file.partition()}, type, error);
    InterruptionCheck::poll();
  }
  commit_model(disk, folder, model);
  std::move(discard).Cancel();
  return model;
}

void read_indexed_rows(const pb::SavedPartition& partition,
                       const std::function<std::string_view(size_t)>& read,
                       const std::function<void(const pb::RowChunk&)>& visit) {
  constexpr uint64_t kBytesAtOnce = 256 << 10;
  const auto skip = [&](uint64_t bytes) {
    while (bytes > 0) bytes -= read(std::min(bytes, kBytesAtOnce)).size();
  };
  const IndexedLayout layout(partition);
  pb::RowChunk chunk;
  for (size_t i = 0; const pb::IndexedRows::Section& part : partition.indexed().sections()) {
    const RowSection& section = layout.sections[i++];
    const std::string count_bytes(read(part.count_bytes()));
    CodedInputStream counts(reinterpret_cast<const uint8_t*>(count_bytes.data()),
                            static_cast<int>(std::min<size_t>(count_bytes.size(), INT_MAX)));
    for (uint64_t left = section.rows; left > 0;) {
      const uint64_t rows = std::min(left, kBytesAtOnce / section.record_bytes + 1);
      const std::string_view records = read(rows * section.record_bytes);
      chunk.Clear();
      chunk.set_table(part.table());
      for (size_t at = 0; at < records.size(); at += section.record_bytes) {
        if (!counts.ReadVarint64(chunk.mutable_counts()->Add())) throw Error("a count is missing");
        chunk.add_keys(key_of_record(&records[at]));
        decode_row(section.type, records.data() + at + sizeof(uint64_t),
                   {extend(*chunk.mutable_values(), part.width()), part.width()});
      }
      visit(chunk);
      left -= rows;
    }
    skip(section.end() - section.entry_at(0));
  }
  skip(partition.bytes() - layout.checked_bytes);
}

}  // namespace troupe
