#include "runtime/serving/models/load_served_weights.hpp"

#include "runtime/storage/checkpoint.hpp"
#include "runtime/storage/row_chunks.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// Reads files of rows into the partitions of a ServedWeights.
class WeightsReader {
 public:
  struct Settings {
    std::string folder;
    ScratchFile::Place place = ScratchFile::Place::kMemory;
    std::string_view remedy;
  };

  WeightsReader(Disk& disk, const pb::Job& job, Settings settings, ServedWeights& weights)
      : disk_(disk),
        settings_(std::move(settings)),
        weights_(weights),
        sparse_planes_(find_optimizer(job.optimizer().name()).planes),
        dense_planes_(find_optimizer(dense_optimizer_of(job).name()).planes) {
    weights.matrices.resize(weights.specs.size());
    for (size_t table = 0; const pb::TableSpec& spec : weights.specs)
      weights.matrices[table++].resize(size_t{spec.rows()} * spec.width(), 0);
  }

  /// Lists a file that is to be read into a partition. The first few hundred are opened at once,
  /// so that they can still be read after their job has removed them.
  void add(size_t partition, const pb::SavedPartition& file) {
    constexpr size_t kMaxOpenFiles = 256;
    if (!is_partition_file(file.file()))
      throw Error("{}: {} cannot be a file of rows", settings_.folder, quote(file.file()));
    const std::string path = join_path(settings_.folder, file.file());
    inputs_.push_back(
        {partition, &file, path, inputs_.size() < kMaxOpenFiles ? disk_.open(path, 0) : nullptr});
  }

  void read_all() {
    while (!inputs_.empty()) {
      const size_t number = inputs_.front().partition;
      ServedPartition& partition = weights_.partitions[number];
      partition.tables.resize(weights_.specs.size());
      std::vector<RecordSorter> fresh;
      fresh.reserve(weights_.specs.size());
      for (const pb::TableSpec& spec : weights_.specs) fresh.emplace_back(record_bytes(spec));
      for (; !inputs_.empty() && inputs_.front().partition == number; inputs_.pop_front()) {
        Input& input = inputs_.front();
        if (!input.source) input.source = disk_.open(input.path, 0);
        input.file->has_indexed() ? map(input, partition) : read(input, partition, fresh);
        partition.files.push_back(*input.file);
      }
      for (size_t table = 0; table < fresh.size(); ++table) {
        if (fresh[table].size() > 0) absorb(std::move(fresh[table]), table, partition);
      }
    }
  }

 private:
  struct Input {
    size_t partition = 0;
    const pb::SavedPartition* file = nullptr;
    std::string path;
    std::unique_ptr<Source> source;
  };

  size_t record_bytes(const pb::TableSpec& spec) const {
    return sizeof(uint64_t) + row_bytes(pb::FLOAT32, spec.width()) +
           (weights_.expiry.is_on() ? ServedWeights::kActivityBytes : 0);
  }

  void take_blocks(const pb::RowChunk& chunk, size_t table) const {
    unpack_rows(chunk, weights_.specs[table], dense_planes_, [&](const RowView& block) {
      std::ranges::copy(block.weights, &weights_.matrices[table].at(block.key * kBlockFloats));
    });
  }

  void read(const Input& input, ServedPartition& partition, std::span<RecordSorter> fresh) const {
    const auto take = [&](const pb::RowChunk& chunk) {
      if (chunk.has_applied()) partition.clock = chunk.applied().clock();
      if (chunk.waiting() || chunk.keys().empty()) return;
      const size_t table = table_of(chunk, fresh.size());
      if (is_dense(weights_.specs[table])) return take_blocks(chunk, table);
      unpack_rows(chunk, weights_.specs[table], sparse_planes_, [&](const RowView& row) {
        char* bytes = fresh[table].add(row.key);
        encode_row(pb::FLOAT32, row.weights, bytes);
        if (!weights_.expiry.is_on()) return;
        ServedWeights::put_activity(row.activity.value_or(RowActivity()),
                                    bytes + row.weights.size_bytes());
      });
    };
    read_partition(*input.source, input.path, *input.file, take, settings_.remedy);
  }

  void map(const Input& input, ServedPartition& partition) const {
    const auto file = std::make_shared<RowFile>(*input.source, input.path, *input.file);
    const auto require = [&](bool fits) {
      if (!fits) throw Error("{}: the file does not fit the model's tables", input.path);
    };
    const pb::IndexedRows& indexed = input.file->indexed();
    ByteCursor chunks({file->read(0, indexed.chunk_bytes()), indexed.chunk_bytes()});
    for (pb::RowChunk chunk; !chunks.empty();) {
      const std::string_view bytes = chunks.sized();
      require(chunk.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
              chunk.table() < weights_.specs.size() && is_dense(weights_.specs[chunk.table()]));
      take_blocks(chunk, chunk.table());
    }
    file->require_whole();
    const IndexedLayout layout(*input.file);
    for (size_t i = 0; const pb::IndexedRows::Section& part : indexed.sections()) {
      require(part.table() < weights_.specs.size() && !weights_.expiry.is_on() &&
              part.width() == weights_.specs[part.table()].width());
      partition.tables[part.table()].base = {file, layout.sections[i++]};
    }
  }

  /// Adds rows to a table's changes. If those would grow beyond a small share of the base, they
  /// are folded into a new base instead.
  void absorb(RecordSorter fresh, size_t table, ServedPartition& partition) const {
    constexpr size_t kBaseRowsForEachChange = 10;
    fresh.sort();
    ServedPartition::Rows& rows = partition.tables[table];
    const bool folds = (rows.changes.section.rows + fresh.size()) * kBaseRowsForEachChange >
                       rows.base.section.rows;
    ScratchFile scratch(settings_.place);
    const RowSection empty{pb::FLOAT32, record_bytes(weights_.specs[table])};
    SectionWriter writer(empty, [&](std::string_view bytes) { scratch.write(bytes); });
    // An expired row stays among the changes, where it hides an older one in the base.
    merge(fresh, {rows.changes, folds ? rows.base : ServedSection()}, [&](const char* record) {
      if (!folds || !weights_.has_expired(record, empty, partition.clock)) writer.add(record);
    });
    const RowSection section = writer.finish();
    const ServedSection merged{std::make_shared<RowFile>(scratch.finish()), section};
    rows = {folds ? merged : rows.base, folds ? ServedSection() : merged};
  }

  /// Visits in order the newest record of each key. `older` has the newer section first.
  static void merge(const RecordSorter& fresh, const std::array<ServedSection, 2>& older,
                    const std::function<void(const char*)>& visit) {
    const auto place = [](const char* record) { return place_of(key_of_record(record)); };
    for (std::array<uint32_t, 3> next{};;) {
      std::array<const char*, 3> heads{next[0] < fresh.size() ? fresh[next[0]] : nullptr};
      for (size_t i = 1; i < heads.size(); ++i) {
        if (next[i] < older[i - 1].section.rows) heads[i] = older[i - 1].record(next[i]);
      }
      const char* first = nullptr;
      for (const char* head : heads) {
        if (head != nullptr && (first == nullptr || place(head) < place(first))) first = head;
      }
      if (first == nullptr) return;
      visit(first);
      for (size_t i = 0; i < heads.size(); ++i) {
        if (heads[i] != nullptr && key_of_record(heads[i]) == key_of_record(first)) ++next[i];
      }
    }
  }

  Disk& disk_;
  Settings settings_;
  ServedWeights& weights_;
  size_t sparse_planes_;
  size_t dense_planes_;
  std::deque<Input> inputs_;
};

bool starts_chain(const ServedPartition& partition, const pb::TableFiles::Chain& chain) {
  const auto is_same_file = [](const pb::SavedPartition& a, const pb::SavedPartition& b) {
    return a.file() == b.file() && a.checksum() == b.checksum();
  };
  return std::ranges::mismatch(partition.files, chain.files(), is_same_file).in1 ==
         partition.files.end();
}

}  // namespace

bool has_same_shapes(const TableSpecs& a, const TableSpecs& b) {
  return std::ranges::equal(a, b, [](const pb::TableSpec& one, const pb::TableSpec& other) {
    return one.width() == other.width() && one.rows() == other.rows();
  });
}

ServedWeights load_served_weights(Disk& disk, const std::string& folder,
                                  const pb::SavedModel& model, ScratchFile::Place place) {
  ServedWeights weights;
  weights.specs.assign(model.tables().begin(), model.tables().end());
  weights.partitions.resize(static_cast<size_t>(model.partitions_size()));
  WeightsReader reader(disk, model.job(), {folder, place, kRestoreModel}, weights);
  std::set<uint32_t> numbers;
  for (const pb::SavedPartition& file : model.partitions()) {
    if (file.partition() >= weights.partitions.size() || !numbers.insert(file.partition()).second)
      throw Error("{}: the file is damaged: a partition is missing", join_path(folder, kManifest));
    reader.add(file.partition(), file);
  }
  reader.read_all();
  return weights;
}

ServedWeights load_served_weights(Disk& disk, const std::string& state,
                                  const pb::Publication& publication, const TableSpecs& specs,
                                  const ServedWeights* earlier) {
  const pb::Job& job = publication.job();
  const auto& chains = publication.tables().chains();
  if (chains.empty() || std::ranges::any_of(chains, [](auto& one) { return one.files().empty(); }))
    throw Error("{}: the published checkpoint lacks a partition", state);
  ServedWeights weights;
  weights.specs = specs;
  weights.expiry = Expiry(job.evict_after(), job.optimizer());
  weights.partitions.resize(static_cast<size_t>(chains.size()));
  WeightsReader reader(disk, job, {checkpoint_folder(state), ScratchFile::Place::kDisk, ""},
                       weights);
  const bool may_continue = earlier != nullptr && has_same_shapes(earlier->specs, specs) &&
                            earlier->partitions.size() == weights.partitions.size() &&
                            earlier->expiry.is_on() == weights.expiry.is_on();
  // Every file has all of its partition's dense blocks, so only those of other partitions remain.
  if (may_continue) weights.matrices = earlier->matrices;
  for (size_t number = 0; const pb::TableFiles::Chain& chain : chains) {
    ServedPartition& partition = weights.partitions[number];
    if (may_continue && starts_chain(earlier->partitions[number], chain))
      partition = earlier->partitions[number];
    for (auto file = static_cast<int>(partition.files.size()); file < chain.files_size(); ++file)
      reader.add(number, chain.files(file));
    ++number;
  }
  reader.read_all();
  return weights;
}

}  // namespace troupe
