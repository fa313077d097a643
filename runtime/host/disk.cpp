#include "runtime/host/disk.hpp"

#include <array>

#include "runtime/base/error.hpp"

namespace troupe {

std::string read_small_file(Disk& disk, const std::string& path, size_t mebibytes) {
  const auto source = disk.open(path, 0);
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (const size_t count = source->read(buffer)) {
    bytes.append(buffer.data(), count);
    if (bytes.size() > mebibytes << 20)
      throw Error("{}: larger than {} MiB; is it a data file?", path, mebibytes);
  }
  return bytes;
}

std::string join_path(const std::string& folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

}  // namespace troupe
