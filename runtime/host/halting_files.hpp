#pragma once

#include <rocksdb/file_system.h>

#include <mutex>

namespace troupe {

/// A file system for RocksDB that hides failed writes from it. Debian's RocksDB 7.8 aborts the
/// process when it closes a file whose write has failed, so it must never see such a failure.
///
/// After the first failure, writes, renames and deletions no longer reach the disk, as if the
/// process had been killed at that point. The owner must check `failure`, and then reopen the
/// database. Thread-safe.
class HaltingFiles final : public rocksdb::FileSystemWrapper {
 public:
  using Status = rocksdb::IOStatus;
  using Options = const rocksdb::IOOptions&;
  using Debug = rocksdb::IODebugContext*;

  HaltingFiles() : FileSystemWrapper(FileSystem::Default()) {}

  Status failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

  const char* Name() const override { return "HaltingFiles"; }
  Status NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                         std::unique_ptr<rocksdb::FSWritableFile>* file, Debug debug) override {
    Status status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<File>(*this, std::move(*file));
    return status;
  }
  Status RenameFile(const std::string& from, const std::string& to, Options options,
                    Debug debug) override {
    return failure().ok() ? target()->RenameFile(from, to, options, debug) : failure();
  }
  Status DeleteFile(const std::string& path, Options options, Debug debug) override {
    return failure().ok() ? target()->DeleteFile(path, options, debug) : failure();
  }

 private:
  class File final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(HaltingFiles& owner, std::unique_ptr<rocksdb::FSWritableFile> file)
        : FSWritableFileOwnerWrapper(std::move(file)), owner_(owner) {}

    Status Append(const rocksdb::Slice& data, Options options, Debug debug) override {
      return owner_.quietly([&] { return target()->Append(data, options, debug); });
    }
    Status Append(const rocksdb::Slice& data, Options options,
                  const rocksdb::DataVerificationInfo& /*checksum*/, Debug debug) override {
      return Append(data, options, debug);
    }
    Status Sync(Options options, Debug debug) override {
      return owner_.quietly([&] { return target()->Sync(options, debug); });
    }
    Status Close(Options options, Debug debug) override {
      return owner_.quietly([&] { return target()->Close(options, debug); });
    }

   private:
    HaltingFiles& owner_;
  };

  template <class Change>
  Status quietly(Change change) {
    if (const Status status = failure().ok() ? change() : Status(); !status.ok()) {
      const std::lock_guard lock(mutex_);
      failure_ = status;
    }
    return {};
  }

  mutable std::mutex mutex_;
  Status failure_;
};

}  // namespace troupe
