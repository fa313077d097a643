#include "runtime/sim/sim_disk.hpp"

#include "runtime/base/error.hpp"

namespace troupe {

void SharedFiles::cut_power(const std::string& host, World& world) {
  std::erase_if(unsynced, [&](const auto& entry) {
    const auto& [path, state] = entry;
    const auto file = disk.files.find(path);
    if (state.host != host || file == disk.files.end()) return false;
    std::string& bytes = file->second;
    const size_t size = bytes.size();
    const size_t safe = std::min(state.synced_bytes, size);
    bytes.resize(safe + world.random.below(static_cast<uint32_t>(size - safe) + 1));
    if (world.chance(0.3)) bytes.resize(size);
    if (!state.has_name && world.chance(0.5)) disk.files.erase(file);
    return true;
  });
}

class SimDisk::Reader final : public Source {
 public:
  Reader(SimDisk& owner, std::string path, std::unique_ptr<Source> source)
      : owner_(owner), path_(std::move(path)), source_(std::move(source)) {}

  size_t read(std::span<char> buffer) override {
    constexpr size_t kPiece = 256;
    owner_.count_read(path_);
    return source_->read(buffer.first(std::min(buffer.size(), kPiece)));
  }

 private:
  SimDisk& owner_;
  std::string path_;
  std::unique_ptr<Source> source_;
};

class SimDisk::Writer final : public Sink {
 public:
  Writer(SimDisk& owner, std::string path, std::unique_ptr<Sink> sink)
      : owner_(owner), path_(std::move(path)), sink_(std::move(sink)) {}

  void write(std::string_view bytes) override {
    owner_.count_write(path_, [&] {
      sink_->write(
          bytes.substr(0, owner_.world_.random.below(static_cast<uint32_t>(bytes.size()))));
    });
    sink_->write(bytes);
  }

  void sync() override {
    owner_.count_write(path_);
    const auto state = owner_.files_.unsynced.find(path_);
    const auto info = owner_.info(path_);
    if (info && state != owner_.files_.unsynced.end()) state->second.synced_bytes = info->bytes;
  }

 private:
  SimDisk& owner_;
  std::string path_;
  std::unique_ptr<Sink> sink_;
};

class SimDisk::Keys final : public KeyStore {
 public:
  Keys(SimDisk& owner, const std::string& folder, Use use)
      : owner_(owner), folder_(folder), keys_(owner.disk().open_keys(folder, use)), use_(use) {}

  std::optional<std::string> read(const std::string& key) override {
    owner_.count_read(folder_);
    return keys_->read(key);
  }
  void scan(const std::string& prefix, const Visit& visit) override { keys_->scan(prefix, visit); }
  void write(const Changes& changes) override {
    owner_.count_write(folder_, [&] {
      if (owner_.world_.chance(0.5)) keys_->write(changes);
    });
    // A cache is allowed to lose writes in a crash. The simulated one loses some even without a
    // crash.
    if (use_ == Use::kLedger || !owner_.world_.chance(0.1)) keys_->write(changes);
  }

 private:
  SimDisk& owner_;
  std::string folder_;
  std::unique_ptr<KeyStore> keys_;
  Use use_;
};

void SimDisk::spoil_write(Mishap mishap) {
  mishap_ = mishap;
  writes_left_ = 1 + world_.random.below(1 + world_.random.below(24));
}

void SimDisk::spoil_read() { reads_left_ = 1 + world_.random.below(6); }

MemoryDisk& SimDisk::disk() {
  if (!life_->alive) throw Error("this process is dead");
  return files_.disk;
}

void SimDisk::count_read(const std::string& path) {
  if (reads_left_ > 0 && --reads_left_ == 0) throw Error("{}: cannot read: {}", path, kInjected);
}

void SimDisk::count_write(const std::string& path, const std::function<void()>& partly) {
  disk();
  if (writes_left_ == 0 || --writes_left_ > 0) return;
  if (partly) partly();
  world_.note(life_->host,
              fmt::format("{} in a write to {}",
                          mishap_ == Mishap::kFailure ? "its disk fails" : "it dies", path));
  life_->alive = mishap_ == Mishap::kFailure;
  life_->powerless = mishap_ == Mishap::kPowerCut;
  throw Error("{}: cannot write: {}", path, kInjected);
}

std::optional<FileInfo> SimDisk::info(const std::string& path) { return disk().info(path); }

std::vector<std::string> SimDisk::list(const std::string& folder) { return disk().list(folder); }

std::vector<std::string> SimDisk::glob(const std::string& pattern) { return disk().glob(pattern); }

std::unique_ptr<Source> SimDisk::open(const std::string& path, uint64_t offset) {
  return std::make_unique<Reader>(*this, path, disk().open(path, offset));
}

std::unique_ptr<Sink> SimDisk::append(const std::string& path, uint64_t keep) {
  count_write(path);
  const auto before = info(path);
  SharedFiles::Unsynced fresh{life_->host, before ? before->bytes : 0, before.has_value()};
  auto& state = files_.unsynced.try_emplace(path, fresh).first->second;
  state.host = life_->host;
  state.synced_bytes = std::min<size_t>(state.synced_bytes, keep);
  return std::make_unique<Writer>(*this, path, disk().append(path, keep));
}

void SimDisk::rename(const std::string& from, const std::string& to) {
  const auto move = [&] {
    disk().rename(from, to);
    files_.unsynced.erase(to);
    if (auto state = files_.unsynced.extract(from)) {
      (files_.unsynced[to] = state.mapped()).has_name = true;
    }
  };
  count_write(to, [&] {
    if (world_.chance(0.5)) move();
  });
  move();
}

void SimDisk::remove(const std::string& path) {
  count_write(path);
  files_.unsynced.erase(path);
  disk().remove(path);
}

void SimDisk::sync_folder(const std::string& folder) {
  count_write(folder);
  for (const std::string& name : list(folder)) {
    const auto state = files_.unsynced.find(join_path(folder, name));
    if (state != files_.unsynced.end() && state->second.host == life_->host) {
      state->second.has_name = true;
    }
  }
}

std::shared_ptr<void> SimDisk::lock(const std::string& folder) { return disk().lock(folder); }

std::unique_ptr<KeyStore> SimDisk::open_keys(const std::string& folder, KeyStore::Use use) {
  return std::make_unique<Keys>(*this, folder, use);
}

std::unique_ptr<Source> SimDisk::pipe(PipeCommand /*command*/, std::unique_ptr<Source> input) {
  return input;
}

}  // namespace troupe
