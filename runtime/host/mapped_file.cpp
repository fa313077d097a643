#include "runtime/host/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "runtime/base/random.hpp"
#include "runtime/host/pacing.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe {
namespace {

/// A mapping, as the handler of SIGBUS sees it. The entry is free while `start` is null.
struct GuardedMapping {
  std::atomic<char*> start = nullptr;
  std::atomic<size_t> size = 0;
  std::atomic<bool> is_cut = false;
};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a handler has no argument.
std::array<GuardedMapping, 16384> guarded_mappings;
struct sigaction earlier_bus_action {};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void on_bus_error(int signal, siginfo_t* info, void* /*context*/) {
  const auto address = reinterpret_cast<uintptr_t>(info->si_addr);
  for (GuardedMapping& mapping : guarded_mappings) {
    const size_t size = mapping.size;
    char* start = mapping.start;
    if (start == nullptr || address - reinterpret_cast<uintptr_t>(start) >= size) continue;
    mapping.is_cut = true;
    if (::mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start)
      return;
  }
  ::sigaction(signal, &earlier_bus_action, nullptr);
  ::raise(signal);
}

std::optional<size_t> guard_mapping(char* start, size_t size) {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGBUS, &action, &earlier_bus_action);
  });
  for (size_t slot = 0; slot < guarded_mappings.size(); ++slot) {
    GuardedMapping& mapping = guarded_mappings[slot];
    if (char* none = nullptr; !mapping.start.compare_exchange_strong(none, start)) continue;
    mapping.is_cut = false;
    mapping.size = size;
    return slot;
  }
  return std::nullopt;
}

Descriptor open_scratch_file(ScratchFile::Place place) {
  if (place == ScratchFile::Place::kDisk) {
    std::string path = temp_root() + "/troupe-rows-XXXXXX";
    if (Descriptor file(::mkostemp(path.data(), O_CLOEXEC)); file.is_open()) {
      ::unlink(path.c_str());
      return file;
    }
  }
  Descriptor file(::memfd_create("troupe-rows", MFD_CLOEXEC));
  if (!file.is_open()) throw Error("cannot get memory for the rows: {}", describe_errno());
  return file;
}

}  // namespace

MappedFile::MappedFile(Source& source, size_t size) {
  const int file = source.descriptor();
  if (file < 0 || size <= kSmallBytes) {
    bytes_ = copy_ = source.read_up_to(size);
    if (copy_.size() < size) throw Error("it ends too early");
    return;
  }
  struct stat status {};
  if (::fstat(file, &status) != 0 || std::cmp_less(status.st_size, size))
    throw Error("it ends too early");
  file_ = Descriptor(::fcntl(file, F_DUPFD_CLOEXEC, 0));
  map(file, size);
}

void MappedFile::map(int file, size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
  if (start == MAP_FAILED)  // NOLINT(performance-no-int-to-ptr)
    throw Error("it cannot be mapped into memory: {}", describe_errno());
  bytes_ = {static_cast<char*>(start), size};
  slot_ = guard_mapping(static_cast<char*>(start), size);
  if (slot_) return;
  ::munmap(start, size);
  throw Error("more than {} files would be mapped into memory", guarded_mappings.size());
}

MappedFile::~MappedFile() {
  if (!slot_) return;
  guarded_mappings[*slot_].size = 0;
  ::munmap(guarded_mappings[*slot_].start.exchange(nullptr), bytes_.size());
}

bool MappedFile::is_cut() const { return slot_ && guarded_mappings[*slot_].is_cut; }

uint64_t MappedFile::revision() const {
  struct stat status {};
  if (!file_.is_open() || ::fstat(file_.get(), &status) != 0) return 0;
  return Random{static_cast<uint64_t>(status.st_size), static_cast<uint64_t>(status.st_mtim.tv_sec),
                static_cast<uint64_t>(status.st_mtim.tv_nsec)}
      .next();
}

void MappedFile::touch_pages() const {
  constexpr size_t kPage = 4096;
  const volatile char* start = bytes_.data();
  for (size_t at = 0; at < bytes_.size(); at += kPage) {
    [[maybe_unused]] const char first = start[at];
    Pacing::poll();
  }
}

void MappedFile::release_pages() const {
  if (slot_) ::madvise(guarded_mappings[*slot_].start, bytes_.size(), MADV_DONTNEED);
}

void ScratchFile::write(std::string_view bytes) {
  constexpr size_t kBufferBytes = 32 << 10;
  buffer_ += bytes;
  size_ += bytes.size();
  if (size_ > MappedFile::kSmallBytes && buffer_.size() >= kBufferBytes) flush();
}

void ScratchFile::flush() {
  if (!file_.is_open()) file_ = open_scratch_file(place_);
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(file_.get(), rest.data(), rest.size()));
    if (count < 0 && place_ == Place::kMemory) throw std::bad_alloc();
    if (count < 0) {
      throw Error("{}: cannot write the rows: {}\n  set TMPDIR to a folder that has room for them",
                  temp_root(), describe_errno());
    }
    rest.remove_prefix(static_cast<size_t>(count));
  }
  buffer_.clear();
}

std::unique_ptr<MappedFile> ScratchFile::finish() {
  if (size_ <= MappedFile::kSmallBytes) return std::make_unique<MappedFile>(buffer_);
  flush();
  return std::make_unique<MappedFile>(file_, size_);
}

}  // namespace troupe
