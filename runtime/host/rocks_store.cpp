#include "runtime/host/rocks_store.hpp"

#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>

#include "runtime/base/error.hpp"
#include "runtime/host/damaged_store.hpp"
#include "runtime/host/halting_files.hpp"

namespace troupe {
namespace {

struct NoRocksLog final : rocksdb::Logger {
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*values*/) override {}
};

/// Keeps large values in separate blob files, so that compactions need not copy them.
void tune_for_cache(rocksdb::Options& options) {
  options.enable_blob_files = options.enable_blob_garbage_collection = true;
  options.min_blob_size = 4096;
  options.blob_garbage_collection_force_threshold = 0.5;
  options.write_buffer_size = 32 << 20;
}

/// Gives half of `memory` to write buffers, and half to a block cache. The cache holds the indexes
/// and filters in pieces, so they need not fit in memory whole. Universal compaction is used
/// because it copies each row the fewest times.
void tune_for_scratch(rocksdb::Options& options, uint64_t memory) {
  options.write_buffer_size = std::min<uint64_t>(memory / 4, 256 << 20);
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.memtable_whole_key_filtering = true;
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.compaction_options_universal.max_size_amplification_percent = 100;
  options.compaction_options_universal.size_ratio = 25;
  options.compaction_options_universal.min_merge_width = 4;
  options.level0_file_num_compaction_trigger = 16;
  options.level0_slowdown_writes_trigger = options.level0_stop_writes_trigger = 64;
  options.target_file_size_base = 8 * options.write_buffer_size;
  options.writable_file_max_buffer_size = 256 << 10;
  options.max_background_jobs = 4;
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(memory / 2, 2, false, 0.8);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = table.cache_index_and_filter_blocks = true;
  table.checksum = rocksdb::kXXH3;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
}

class RocksStore final : public KeyStore {
 public:
  RocksStore(std::string folder, Use use, uint64_t memory = 0)
      : folder_(std::move(folder)), use_(use), memory_(memory) {
    database();
  }

  std::optional<std::string> read(const std::string& key) override {
    std::string value;
    const rocksdb::Status status = database().Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    require(status, "read");
    return value;
  }

  std::vector<std::optional<std::string>> read_many(const std::vector<std::string>& keys) override {
    const std::vector<rocksdb::Slice> wanted(keys.begin(), keys.end());
    std::vector<rocksdb::PinnableSlice> found(keys.size());
    std::vector<rocksdb::Status> statuses(keys.size());
    database().MultiGet({}, database().DefaultColumnFamily(), keys.size(), wanted.data(),
                        found.data(), statuses.data());
    std::vector<std::optional<std::string>> values(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      if (statuses[i].IsNotFound()) continue;
      require(statuses[i], "read");
      values[i] = found[i].ToString();
    }
    return values;
  }

  void scan(const std::string& prefix, const Visit& visit) override {
    rocksdb::ReadOptions once;
    once.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> entry(database().NewIterator(once));
    for (entry->Seek(prefix); entry->Valid() && entry->key().starts_with(prefix); entry->Next()) {
      visit(entry->key().ToStringView(), entry->value().ToStringView());
    }
    require(entry->status(), "read");
  }

  void write(const Changes& changes) override {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : changes) {
      require(value ? batch.Put(key, *value) : batch.Delete(key), "write");
    }
    // The write-ahead log is off, because a script that deletes *.log files would silently roll the
    // store back. A ledger flushes each write instead.
    rocksdb::WriteOptions unlogged;
    unlogged.disableWAL = true;
    rocksdb::Status status = database().Write(unlogged, &batch);
    if (status.ok() && use_ == Use::kLedger) status = database().Flush({});
    require_or_close(status, "write");
  }

 private:
  rocksdb::DB& database() {
    if (database_) return *database_;
    files_ = std::make_shared<HaltingFiles>();
    environment_ = rocksdb::NewCompositeEnv(files_);
    rocksdb::Options options;
    options.env = environment_.get();
    options.create_if_missing = true;
    options.avoid_flush_during_shutdown = use_ != Use::kCache;
    if (use_ != Use::kLedger) {
      use_ == Use::kCache ? tune_for_cache(options) : tune_for_scratch(options, memory_);
      options.compression = rocksdb::kNoCompression;
      options.max_open_files = 256;
    }
    options.max_bgerror_resume_count = 0;
    options.max_manifest_file_size = 1 << 20;
    options.allow_fallocate = false;
    options.db_host_id = "";
    options.max_file_opening_threads = 1;
    options.info_log = std::make_shared<NoRocksLog>();
    options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
    rocksdb::DB* opened = nullptr;
    const rocksdb::Status status = rocksdb::DB::Open(options, folder_, &opened);
    database_.reset(opened);
    require_or_close(status, "open");
    return *database_;
  }

  void require(const rocksdb::Status& status, std::string_view action) const {
    if (status.ok()) return;
    const std::string message =
        fmt::format("{}: cannot {}: {}", folder_, action, status.ToString());
    if (status.IsCorruption() || status.IsPathNotFound()) throw DamagedStore("{}", message);
    throw Error("{}", message);
  }

  /// Throws if `status` is a failure, or if HaltingFiles has hidden one. Unless the store is
  /// scratch, the database is then closed, and the next call reopens it.
  void require_or_close(rocksdb::Status status, std::string_view action) {
    if (!files_->failure().ok()) status = files_->failure();
    if (!status.ok() && use_ != Use::kScratch) database_ = nullptr;
    require(status, action);
  }

  std::string folder_;
  Use use_;
  uint64_t memory_;
  std::shared_ptr<HaltingFiles> files_;
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> database_;
};

}  // namespace

std::unique_ptr<KeyStore> open_rocks_store(const std::string& folder, KeyStore::Use use) {
  return std::make_unique<RocksStore>(folder, use);
}

std::unique_ptr<KeyStore> open_rocks_scratch(const std::string& folder, uint64_t memory) {
  return std::make_unique<RocksStore>(folder, KeyStore::Use::kScratch, memory);
}

}  // namespace troupe
