#include "runtime/host/rocks_store.hpp"

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include "runtime/error.hpp"

namespace troupe {
namespace {

class RocksStore final : public KeyStore {
 public:
  explicit RocksStore(std::string folder) : folder_(std::move(folder)) { database(); }

  Entries read_all() override {
    Entries entries;
    const std::unique_ptr<rocksdb::Iterator> entry(database().NewIterator({}));
    for (entry->SeekToFirst(); entry->Valid(); entry->Next()) {
      entries.emplace(entry->key().ToString(), entry->value().ToString());
    }
    require(entry->status(), "read");
    return entries;
  }

  void write(const Changes& changes) override {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : changes) {
      require(value ? batch.Put(key, *value) : batch.Delete(key), "write");
    }
    // No write-ahead log: scripts that clear out *.log would take the store back in time, and
    // RocksDB 7.8 aborts when it closes one that the disk has refused.
    rocksdb::WriteOptions unlogged;
    unlogged.disableWAL = true;
    rocksdb::Status status = database().Write(unlogged, &batch);
    if (status.ok()) status = database().Flush({});
    // After one failure it would refuse every write until it is opened again.
    if (!status.ok()) database_ = nullptr;
    require(status, "write");
  }

 private:
  rocksdb::DB& database() {
    if (database_) return *database_;
    rocksdb::Options options;
    options.create_if_missing = true;
    options.avoid_flush_during_shutdown = true;
    options.max_bgerror_resume_count = 0;
    options.max_manifest_file_size = 1 << 20;
    options.allow_fallocate = false;
    options.max_file_opening_threads = 1;
    options.info_log_level = rocksdb::WARN_LEVEL;
    options.keep_log_file_num = 1;
    options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
    rocksdb::DB* opened = nullptr;
    require(rocksdb::DB::Open(options, folder_, &opened), "open");
    database_.reset(opened);
    return *database_;
  }

  void require(const rocksdb::Status& status, std::string_view action) const {
    if (!status.ok()) throw Error("{}: cannot {}: {}", folder_, action, status.ToString());
  }

  std::string folder_;
  std::unique_ptr<rocksdb::DB> database_;
};

}  // namespace

std::unique_ptr<KeyStore> open_rocks_store(const std::string& folder) {
  return std::make_unique<RocksStore>(folder);
}

}  // namespace troupe
