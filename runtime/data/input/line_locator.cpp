#include "runtime/data/input/line_locator.hpp"

#include <fmt/core.h>

#include "runtime/data/formats/table_layout.hpp"

namespace troupe {

std::string LineLocator::locate(const Origin& window, const Line& line) {
  if (holds_cell_rows(window.header)) return fmt::format("{}, row {}", window.path, line.number);
  if (window.recordio) return fmt::format("{}, record {}", window.path, line.number);
  return fmt::format("{}:{}{}", window.path,
                     lines_before(window.path, window.task_offset) + line.number,
                     window.piped ? " (of what the pipe command printed)" : "");
}

uint64_t LineLocator::lines_before(const std::string& path, uint64_t offset) {
  // A stream has ever more files, so nothing is kept for those that need no counting.
  if (offset == 0) return 0;
  auto& known = counted_[path];
  known.emplace(0, 0);
  auto [position, lines] = std::pair<uint64_t, uint64_t>(*std::prev(known.upper_bound(offset)));
  if (position == offset) return lines;

  const auto file = disk_.open(path, position);
  std::vector<char> buffer(65536);
  while (position < offset) {
    const size_t count = file->read({buffer.data(), std::min(buffer.size(), offset - position)});
    if (count == 0) break;
    lines += static_cast<uint64_t>(std::count(buffer.data(), buffer.data() + count, '\n'));
    position += count;
  }
  return known[offset] = lines;
}

}  // namespace troupe
