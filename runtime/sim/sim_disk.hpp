#pragma once

#include "runtime/host/memory_disk.hpp"
#include "runtime/host/shell.hpp"
#include "runtime/sim/world.hpp"

namespace troupe {

/// In the message of every failure that a simulation makes up.
inline constexpr std::string_view kInjected = "an injected fault";

/// The files that all simulated machines share, and what each has written and not synced.
struct SharedFiles {
  struct Unsynced {
    std::string host;
    size_t synced_bytes = 0;
    bool has_name = false;
  };

  /// Each such file of the host loses some of its end, or has zeros there, or is gone.
  void cut_power(const std::string& host, World& world);

  MemoryDisk disk;
  std::map<std::string, Unsynced> unsynced;
};

/// One process's way to the shared files, with its faults. A dead process can do nothing. Its shell
/// takes every command for `cat`. Not thread-safe.
class SimDisk final : public Disk, public Shell {
 public:
  enum class Mishap { kFailure, kKill, kPowerCut };

  SimDisk(World& world, SharedFiles& files, std::shared_ptr<Life> life)
      : world_(world), files_(files), life_(std::move(life)) {}

  /// It happens in the middle of a later write or read.
  void spoil_write(Mishap mishap);
  void spoil_read();
  void heal() { writes_left_ = reads_left_ = 0; }

  std::optional<FileInfo> info(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  std::vector<std::string> glob(const std::string& pattern) override;
  std::unique_ptr<Source> open(const std::string& path, uint64_t offset) override;
  std::unique_ptr<Sink> create(const std::string& path) override { return append(path, 0); }
  std::unique_ptr<Sink> append(const std::string& path, uint64_t keep) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void make_folder(const std::string& /*path*/) override {}
  void sync_folder(const std::string& folder) override;
  std::shared_ptr<void> lock(const std::string& folder) override;
  std::unique_ptr<KeyStore> open_keys(const std::string& folder, KeyStore::Use use) override;

  std::unique_ptr<Source> pipe(PipeCommand command, std::unique_ptr<Source> input) override;

 private:
  class Reader;
  class Writer;
  class Keys;

  MemoryDisk& disk();
  void count_read(const std::string& path);
  /// Throws if it is this write's turn, after `partly()`.
  void count_write(const std::string& path, const std::function<void()>& partly = {});

  World& world_;
  SharedFiles& files_;
  std::shared_ptr<Life> life_;
  Mishap mishap_ = Mishap::kFailure;
  /// 0 while no fault is due.
  uint32_t writes_left_ = 0;
  uint32_t reads_left_ = 0;
};

}  // namespace troupe
