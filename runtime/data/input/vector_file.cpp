#include "runtime/data/input/vector_file.hpp"

#include "runtime/base/little_endian.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/codecs/decompress.hpp"

namespace troupe {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr uint64_t kMaxVectorWidth = 65536;
constexpr size_t kMaxVectorLine = size_t{4} << 20;

/// Returns the next line with its newline, without consuming it. A longer line than kMaxVectorLine
/// is cut.
std::string_view peek_line(Lookahead& file) {
  const std::string_view bytes = file.peek_until("\n", kMaxVectorLine);
  return bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
}

/// Returns the text between `open` and `close` that follows `key` in the header of a NumPy file.
std::string_view npy_entry(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  const size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  if (begin == std::string_view::npos) return {};
  return trim(header.substr(begin + 1, header.find(close, begin + 1) - begin - 1));
}

}  // namespace

VectorFile::VectorFile(Disk& disk, std::string path)
    : path_(std::move(path)), file_(decompress(disk.open(path_, 0), path_)) {
  file_.peek(kNpyMagic.size()).starts_with(kNpyMagic) ? open_matrix(disk) : open_word2vec();
}

Error VectorFile::error_here(std::string_view what) const {
  return form_ == Form::kText ? Error("{}:{}: {}", path_, line_, what)
                              : Error("{}: vector {}: {}", path_, count_ + 1, what);
}

void VectorFile::set_width(uint64_t width) {
  if (width == 0 || width > kMaxVectorWidth) {
    throw Error(
        "{}: it is not a file of vectors with 1 to {} numbers each\n  name a word2vec, GloVe or "
        ".npy file",
        path_, kMaxVectorWidth);
  }
  values_.resize(width);
}

void VectorFile::open_matrix(Disk& disk) {
  form_ = Form::kMatrix;
  // Two bytes give the version, and the next two the header's length. From version 2 on, four do.
  constexpr size_t kLengthAt = 8;
  const std::string_view start = file_.peek(kLengthAt + 4);
  if (start.size() < kLengthAt + 4) throw Error("{}: the file ends within its header", path_);
  const size_t size = kLengthAt + (start[kNpyMagic.size()] == 1 ? 2 : 4) +
                      load_number<uint16_t>(start.substr(kLengthAt));
  const std::string_view header = file_.peek(size).substr(0, size);
  const std::string_view type = npy_entry(header, "'descr'", '\'', '\'');
  const std::string_view shape = npy_entry(header, "'shape'", '(', ')');
  const size_t comma = std::min(shape.find(','), shape.size() - 1);
  announced_ = parse_id(shape.substr(0, comma));
  const auto width = announced_ ? parse_id(trim(shape.substr(comma + 1))) : std::nullopt;
  if (!width || (type != "<f4" && type != "<f8") ||
      npy_entry(header, "'fortran_order'", ':', ',') != "False") {
    throw Error(
        "{}: it is not a matrix of float32 or float64 that is stored row by row\n  save "
        "numpy.ascontiguousarray(vectors, dtype='float32')",
        path_);
  }
  has_doubles_ = type == "<f8";
  set_width(*width);
  file_.take(header.size());
  const size_t ending = path_.rfind(".npy");
  const bool has_ending =
      ending != std::string::npos && path_.find('/', ending) == std::string::npos;
  keys_path_ = (has_ending ? path_.substr(0, ending) : path_) + ".keys.txt";
  if (disk.info(keys_path_)) keys_.emplace(decompress(disk.open(keys_path_, 0), keys_path_));
}

void VectorFile::open_word2vec() {
  if (file_.peek(kByteOrderMark.size()).starts_with(kByteOrderMark))
    file_.take(kByteOrderMark.size());
  std::string_view line = peek_line(file_);
  words_.split_words(line);
  if (words_.size() != 2 || !parse_id(words_[0]) || !parse_id(words_[1])) {
    size_t numbers = 0;
    while (numbers + 1 < words_.size() && parse_number<float>(words_[words_.size() - 1 - numbers]))
      ++numbers;
    return set_width(numbers);
  }
  announced_ = parse_id(words_[0]);
  set_width(*parse_id(words_[1]));
  file_.take(line.size());
  line_ = 1;
  line = peek_line(file_);
  if (!parse_line(line)) return;
  // What is not a line of text is taken as binary only if it has bytes that numbers in text lack.
  const size_t begin = std::min(line.find(' '), line.size());
  const size_t bytes = 1 + sizeof(float) * width();
  const auto is_binary = [](char c) { return static_cast<signed char>(c) < '\t'; };
  if (std::ranges::any_of(file_.peek(begin + bytes).substr(begin, bytes), is_binary))
    form_ = Form::kBinary;
}

std::optional<std::string> VectorFile::parse_line(std::string_view line) {
  words_.split_words(line);
  // A name may have spaces, as a few of GloVe's do, but then it cannot end with a number.
  const size_t first = words_.size() - std::min<size_t>(words_.size(), width());
  const bool is_tab_separated = first > 0 && words_[first].data()[-1] == '\t' &&
                                line.data() + line.find('\t') + 1 == words_[first].data();
  if (first == 0 || (first > 1 && !is_tab_separated && parse_number<float>(words_[first - 1]))) {
    return fmt::format("the line should have a name and {} numbers, but has {} words", width(),
                       words_.size());
  }
  name_.assign(words_[0].begin(), words_[first - 1].end());
  for (size_t i = 0; i < values_.size(); ++i) {
    const auto value = parse_number<float>(words_[first + i]);
    if (!value) return fmt::format("{} {}", quote(words_[first + i]), kNotANumber);
    values_[i] = *value;
  }
  return std::nullopt;
}

bool VectorFile::next_line() {
  for (std::string_view line; !(line = peek_line(file_)).empty();) {
    ++line_;
    file_.take(line.size());
    if (trim(line).empty()) continue;
    if (const auto error = parse_line(line)) throw error_here(*error);
    return true;
  }
  return false;
}

template <class Number>
void VectorFile::read_values() {
  const size_t size = sizeof(Number) * values_.size();
  const std::string_view bytes = file_.peek(size);
  if (bytes.size() < size) throw error_here("the file ends within it");
  for (size_t i = 0; i < values_.size(); ++i) {
    values_[i] = static_cast<float>(load_number<Number>(bytes.substr(i * sizeof(Number))));
    if (!std::isfinite(values_[i])) throw error_here(fmt::format("{} {}", values_[i], kNotANumber));
  }
  file_.take(size);
}

bool VectorFile::next_binary() {
  // Most programs write a newline after each vector.
  if (file_.peek(1).starts_with('\n')) file_.take(1);
  const std::string_view bytes = file_.peek_until(" ", kMaxVectorLine);
  if (bytes.empty()) return false;
  const size_t end = bytes.find(' ');
  if (end == std::string_view::npos) throw error_here("no space follows its name");
  name_ = bytes.substr(0, end);
  file_.take(end + 1);
  read_values<float>();
  return true;
}

bool VectorFile::next_row() {
  const bool has_row = count_ < announced_;
  name_ = std::to_string(count_);
  if (keys_) {
    const std::string_view line = peek_line(*keys_);
    if (has_row ? line.empty() : !trim(line).empty()) {
      throw Error("{}:{}: the file must have one line for each of the {} rows of {}", keys_path_,
                  count_ + 1, *announced_, path_);
    }
    name_ = trim(line);
    keys_->take(line.size());
  }
  if (has_row) has_doubles_ ? read_values<double>() : read_values<float>();
  return has_row;
}

bool VectorFile::next() {
  if (form_ == Form::kText ? next_line() : form_ == Form::kBinary ? next_binary() : next_row()) {
    ++count_;
    return true;
  }
  if (announced_.value_or(count_) == count_) return false;
  throw Error(
      "{}:1: the line announces {} vectors, but the file has {}\n  if you have shortened the file, "
      "correct that line",
      path_, *announced_, count_);
}

}  // namespace troupe
