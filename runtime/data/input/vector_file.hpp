#pragma once

#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/codecs/lookahead.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Reads named vectors, one at a time, from a file that may be compressed. Its first bytes say
/// whether it is word2vec's text, with or without the first line, word2vec's binary form, or a
/// NumPy matrix. Errors name the file, and the line or the vector. Not thread-safe.
class VectorFile {
 public:
  /// Throws if the file does not start as one of vectors does.
  VectorFile(Disk& disk, std::string path);

  uint32_t width() const { return static_cast<uint32_t>(values_.size()); }
  /// Whether the vectors have names. Those of a matrix with no file of keys are only numbered.
  bool has_names() const { return form_ != Form::kMatrix || keys_; }

  /// Moves to the next vector, and returns false at the end. Throws if the vector is malformed, or
  /// if the file does not have as many as it announces.
  bool next();
  const std::string& name() const { return name_; }
  const std::vector<float>& values() const { return values_; }

 private:
  enum class Form { kText, kBinary, kMatrix };

  void open_matrix(Disk& disk);
  void open_word2vec();
  void set_width(uint64_t width);
  /// Returns what is wrong with a line of text, or nothing if it has read a vector from it.
  std::optional<std::string> parse_line(std::string_view line);
  bool next_line();
  bool next_binary();
  bool next_row();
  template <class Number>
  void read_values();
  Error error_here(std::string_view what) const;

  std::string path_;
  Lookahead file_;
  std::string keys_path_;
  std::optional<Lookahead> keys_;
  Form form_ = Form::kText;
  bool has_doubles_ = false;
  std::optional<uint64_t> announced_;
  uint64_t count_ = 0;
  uint64_t line_ = 0;
  Tokens words_;
  std::string name_;
  std::vector<float> values_;
};

}  // namespace troupe
