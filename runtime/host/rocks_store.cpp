#include "runtime/host/rocks_store.hpp"

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include "runtime/error.hpp"
#include "runtime/host/halting_files.hpp"

namespace troupe {
namespace {

struct NoRocksLog final : rocksdb::Logger {
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*values*/) override {}
};

class RocksStore final : public KeyStore {
 public:
  RocksStore(std::string folder, Use use) : folder_(std::move(folder)), use_(use) { database(); }

  std::optional<std::string> read(const std::string& key) override {
    std::string value;
    const rocksdb::Status status = database().Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    require(status, "read");
    return value;
  }

  void scan(const std::string& prefix, const Visit& visit) override {
    const std::unique_ptr<rocksdb::Iterator> entry(database().NewIterator({}));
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
    // No write-ahead log: scripts that clear out *.log would take the store back in time.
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
    options.avoid_flush_during_shutdown = use_ == Use::kLedger;
    if (use_ == Use::kCache) {
      // Large values stay in files of their own, which compactions need not copy.
      options.enable_blob_files = options.enable_blob_garbage_collection = true;
      options.min_blob_size = 4096;
      options.blob_garbage_collection_force_threshold = 0.5;
      options.write_buffer_size = 32 << 20;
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
    if (!status.ok()) throw Error("{}: cannot {}: {}", folder_, action, status.ToString());
  }

  void require_or_close(rocksdb::Status status, std::string_view action) {
    if (!files_->failure().ok()) status = files_->failure();
    if (!status.ok()) database_ = nullptr;
    require(status, action);
  }

  std::string folder_;
  Use use_;
  std::shared_ptr<HaltingFiles> files_;
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> database_;
};

}  // namespace

std::unique_ptr<KeyStore> open_rocks_store(const std::string& folder, KeyStore::Use use) {
  return std::make_unique<RocksStore>(folder, use);
}

}  // namespace troupe
