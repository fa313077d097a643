#include "runtime/host/memory_disk.hpp"

#include <fnmatch.h>

#include <set>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

struct MemorySource final : Source {
  MemorySource(std::string content, size_t most) : bytes(std::move(content)), read_size(most) {}
  size_t read(std::span<char> buffer) override {
    const size_t count = bytes.copy(buffer.data(), std::min(buffer.size(), read_size), position);
    position += count;
    return count;
  }
  std::string bytes;
  size_t read_size;
  size_t position = 0;
};

struct MemorySink final : Sink {
  MemorySink(MemoryDisk& on, std::string to) : disk(on), path(std::move(to)) {}
  void write(std::string_view bytes) override {
    const auto file = disk.files.find(path);
    // A file can be removed while it is open.
    if (file == disk.files.end()) return;
    file->second += bytes.substr(0, bytes.size() / 2);
    disk.count_change();
    file->second += bytes.substr(bytes.size() / 2);
  }
  void sync() override { disk.count_change(); }
  MemoryDisk& disk;
  std::string path;
};

struct MemoryKeys final : KeyStore {
  MemoryKeys(MemoryDisk& on, Entries& kept) : disk(on), entries(kept) {}
  std::optional<std::string> read(const std::string& key) override {
    return entries.contains(key) ? std::optional(entries.at(key)) : std::nullopt;
  }
  void scan(const std::string& prefix, const Visit& visit) override {
    for (const auto& [key, value] : entries) {
      if (key.starts_with(prefix)) visit(key, value);
    }
  }
  void write(const Changes& changes) override {
    disk.count_change();
    apply_changes(changes, entries);
  }
  MemoryDisk& disk;
  Entries& entries;
};

}  // namespace

void MemoryDisk::count_change() {
  if (changes_left == 0) throw Error("the disk is full");
  --changes_left;
}

std::optional<FileInfo> MemoryDisk::info(const std::string& path) {
  if (files.contains(path)) return FileInfo{FileInfo::Kind::kFile, files[path].size()};
  if (list(path).empty()) return std::nullopt;
  return FileInfo{FileInfo::Kind::kFolder, 0};
}

std::vector<std::string> MemoryDisk::list(const std::string& folder) {
  const std::string prefix = join_path(folder, "");
  std::set<std::string> names;
  for (const auto& [path, bytes] : files) {
    if (!path.starts_with(prefix)) continue;
    names.insert(path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size()));
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> MemoryDisk::glob(const std::string& pattern) {
  std::vector<std::string> paths;
  for (const auto& [path, bytes] : files) {
    if (::fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME) == 0) paths.push_back(path);
  }
  return paths;
}

std::unique_ptr<Source> MemoryDisk::open(const std::string& path, uint64_t offset) {
  if (!files.contains(path)) throw Error("{}: no such file", path);
  return std::make_unique<MemorySource>(files[path].substr(offset), read_size);
}

std::unique_ptr<Sink> MemoryDisk::append(const std::string& path, uint64_t keep) {
  count_change();
  std::string& bytes = files[path];
  bytes.resize(std::min<size_t>(bytes.size(), keep));
  return std::make_unique<MemorySink>(*this, path);
}

void MemoryDisk::rename(const std::string& from, const std::string& to) {
  count_change();
  auto file = files.extract(from);
  if (!file) throw Error("{}: no such file", from);
  files[to] = std::move(file.mapped());
}

void MemoryDisk::remove(const std::string& path) {
  count_change();
  files.erase(path);
}

std::shared_ptr<void> MemoryDisk::lock(const std::string& folder) {
  if (!locks_[folder].expired()) return nullptr;
  auto held = std::make_shared<bool>();
  locks_[folder] = held;
  return held;
}

std::unique_ptr<KeyStore> MemoryDisk::open_keys(const std::string& folder, KeyStore::Use /*use*/) {
  return std::make_unique<MemoryKeys>(*this, stores_[folder]);
}

}  // namespace troupe
