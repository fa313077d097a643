#include "runtime/host/posix_disk.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/host/descriptor.hpp"
#include "runtime/host/rocks_store.hpp"

namespace troupe {
namespace {

[[noreturn]] void fail(const std::string& path, std::string_view action, int code = errno) {
  throw Error("{}: cannot {}: {}", path, action, describe_errno(code));
}

Descriptor open_path(const std::string& path, int flags, std::string_view action) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file.is_open()) fail(path, action);
  return file;
}

class File final : public Source, public Sink {
 public:
  File(Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  size_t read(std::span<char> buffer) override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), buffer.data(), buffer.size()));
    if (count < 0) fail(path_, "read");
    return static_cast<size_t>(count);
  }

  int descriptor() const override { return file_.get(); }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
      if (count < 0) fail(path_, "write");
      bytes.remove_prefix(static_cast<size_t>(count));
    }
  }

  void sync() override {
    // EINVAL means that the file is a terminal or a pipe, which has nothing to sync.
    if (::fsync(file_.get()) != 0 && errno != EINVAL) fail(path_, "write");
  }

 private:
  Descriptor file_;
  std::string path_;
};

uint64_t nanoseconds(const timespec& time) {
  return static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

}  // namespace

std::optional<FileInfo> PosixDisk::info(const std::string& path) {
  if (path == "-") return FileInfo{FileInfo::Kind::kStream, 0};
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    fail(path, "access it");
  }
  if (S_ISDIR(status.st_mode)) return FileInfo{FileInfo::Kind::kFolder, 0};
  if (!S_ISREG(status.st_mode)) return FileInfo{FileInfo::Kind::kStream, 0};
  return FileInfo{FileInfo::Kind::kFile,
                  static_cast<uint64_t>(status.st_size),
                  {status.st_dev, status.st_ino},
                  nanoseconds(status.st_mtim),
                  nanoseconds(status.st_ctim)};
}

std::vector<std::string> PosixDisk::list(const std::string& folder) {
  std::error_code code;
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder, code)) {
    names.push_back(entry.path().filename());
  }
  if (code) fail(folder, "list", code.value());
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> PosixDisk::glob(const std::string& pattern) {
  glob_t found{};
  // A folder that cannot be read is an error, because skipping it would silently lose its files.
  const auto is_fatal = [](const char*, int code) { return code == EACCES ? 1 : 0; };
  const int status = ::glob(pattern.c_str(), GLOB_BRACE | GLOB_TILDE, is_fatal, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  if (status != 0 && status != GLOB_NOMATCH) fail(pattern, "list every folder in it", EACCES);
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::unique_ptr<Source> PosixDisk::open(const std::string& path, uint64_t offset) {
  Descriptor file = path == "-" ? Descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0))
                                : open_path(path, O_RDONLY, "open");
  if (offset > 0 && ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) < 0) {
    fail(path, "seek");
  }
  return std::make_unique<File>(std::move(file), path);
}

std::unique_ptr<Sink> PosixDisk::create(const std::string& path) {
  return std::make_unique<File>(open_path(path, O_WRONLY | O_CREAT | O_TRUNC, "write"), path);
}

std::unique_ptr<Sink> PosixDisk::append(const std::string& path, uint64_t keep) {
  Descriptor file = open_path(path, O_WRONLY | O_CREAT | O_APPEND, "write");
  if (std::cmp_greater(::lseek(file.get(), 0, SEEK_END), keep) &&
      ::ftruncate(file.get(), static_cast<off_t>(keep)) != 0) {
    fail(path, "write");
  }
  return std::make_unique<File>(std::move(file), path);
}

void PosixDisk::rename(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail(to, "write");
  sync_folder(std::filesystem::absolute(to).parent_path());
}

void PosixDisk::sync_folder(const std::string& folder) {
  File(open_path(folder, O_RDONLY, "open"), folder).sync();
}

void PosixDisk::remove(const std::string& path) {
  if (::remove(path.c_str()) != 0 && errno != ENOENT) fail(path, "remove");
}

void PosixDisk::make_folder(const std::string& path) {
  std::error_code code;
  std::filesystem::create_directories(path, code);
  if (code) fail(path, "make the folder", code.value());
}

std::shared_ptr<void> PosixDisk::lock(const std::string& folder) {
  auto held = std::make_shared<Descriptor>(open_path(folder, O_RDONLY | O_DIRECTORY, "open"));
  // Try for a second, because a process that was killed a moment ago may still hold the lock.
  constexpr int kAttempts = 50;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    // Some network file systems do not support these locks. On those, locking always succeeds.
    if (::flock(held->get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return held;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return nullptr;
}

std::unique_ptr<KeyStore> PosixDisk::open_keys(const std::string& folder, KeyStore::Use use) {
  return open_rocks_store(folder, use);
}

}  // namespace troupe
