#include "runtime/data/input/file_start.hpp"

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/data/codecs/line_reader.hpp"

namespace troupe {

std::string peek_bytes(std::unique_ptr<Source>& source, size_t count) {
  std::string start = source->read_up_to(count);
  source = std::make_unique<JoinedSource>(start, std::move(source));
  return start;
}

std::string peek_without_waiting(std::unique_ptr<Source>& source, size_t count) {
  const std::string start =
      take_lines(*source, 1, [&](std::string_view text) { return text.size() >= count; });
  source = std::make_unique<JoinedSource>(start, std::move(source));
  return start.substr(0, count);
}

std::string take_lines(Source& source, size_t count,
                       const std::function<bool(std::string_view)>& is_enough) {
  constexpr size_t kEnoughBytes = size_t{4} << 20;
  constexpr size_t kStep = 16384;
  std::string text;
  for (size_t lines = 0; lines < count && text.size() <= LineReader::kMaxLineBytes &&
                         (lines < 2 || text.size() < kEnoughBytes);) {
    if (is_enough && is_enough(text)) break;
    const size_t size = text.size();
    text.resize(size + kStep);
    text.resize(size + source.read(std::span(text).subspan(size)));
    if (text.size() == size) break;
    lines += static_cast<size_t>(std::ranges::count(std::string_view(text).substr(size), '\n'));
  }
  return text;
}

void refuse_binary_formats(const std::string& path, std::string_view start) {
  using namespace std::string_view_literals;
  struct Kind {
    std::string_view start, name;
  };
  static constexpr std::array kKinds{Kind{"ARROW1\0\0"sv, "an Arrow or Feather file"},
                                     Kind{"Obj\1"sv, "an Avro file"},
                                     Kind{"SQLite format 3\0"sv, "an SQLite database"},
                                     Kind{"\x93NUMPY"sv, "a NumPy array"},
                                     Kind{"\x89HDF\r\n"sv, "an HDF5 file"},
                                     Kind{"\x80\x04\x95"sv, "a Python pickle"},
                                     Kind{"\x80\x05\x95"sv, "a Python pickle"},
                                     Kind{"\xd0\xcf\x11\xe0"sv, "an Excel workbook"}};
  for (const Kind& kind : kKinds) {
    if (!start.starts_with(kind.start)) continue;
    throw Error(
        "{}: the file is {}, which troupe does not read\n  save it as Parquet or CSV, or load it "
        "in Python and pass the data frame",
        path, kind.name);
  }
}

}  // namespace troupe
