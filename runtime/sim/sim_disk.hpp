#pragma once

#include "runtime/host/memory_disk.hpp"
#include "runtime/host/shell.hpp"
#include "runtime/sim/world.hpp"

namespace troupe {

/// This text is in the error message of every disk failure that a simulation injects.
inline constexpr std::string_view kInjected = "an injected fault";

/// The files that all simulated machines share, with a record of what each machine has written but
/// not synced.
struct SharedFiles {
  struct Unsynced {
    std::string host;
    size_t synced_bytes = 0;
    /// Whether the file's directory entry would survive a power cut.
    bool has_name = false;
  };

  /// Simulates a power cut on `host`. Each file that it has not synced may lose part of its
  /// unsynced end, or have zeros there. A file whose directory entry was not synced may vanish.
  void cut_power(const std::string& host, World& world);

  MemoryDisk disk;
  std::map<std::string, Unsynced> unsynced;
};

/// One simulated process's view of the shared files, into which faults can be injected. A dead
/// process cannot open or change any file. As a Shell, it treats every command as `cat`. Not
/// thread-safe.
class SimDisk final : public Disk, public Shell {
 public:
  enum class Mishap { kFailure, kKill, kPowerCut };

  SimDisk(World& world, SharedFiles& files, std::shared_ptr<Life> life)
      : world_(world), files_(files), life_(std::move(life)) {}

  /// Makes `mishap` happen in the middle of one of the next writes, chosen at random.
  void spoil_write(Mishap mishap);
  /// Makes one of the next reads fail, chosen at random.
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
  /// Counts a write. If the injected fault is due, it calls `partly` to do some of the write, and
  /// then throws.
  void count_write(const std::string& path, const std::function<void()>& partly = {});

  World& world_;
  SharedFiles& files_;
  std::shared_ptr<Life> life_;
  Mishap mishap_ = Mishap::kFailure;
  /// Countdowns to the write and the read that will fail. Each is 0 while no such fault is pending.
  uint32_t writes_left_ = 0;
  uint32_t reads_left_ = 0;
};

}  // namespace troupe
