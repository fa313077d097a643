#include "runtime/data/formats/word_coder.hpp"

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/random.hpp"

namespace troupe {
namespace {

enum class Glyph { kLetter, kPunctuation, kSpace };

/// Moves the first character of `text` to the end of `piece`, and returns its kind. A byte that is
/// not valid UTF-8 counts as a letter.
Glyph move_character(std::string_view& text, bool lowercase, std::string& piece) {
  const auto byte = static_cast<uint8_t>(text[0]);
  int32_t code = 0;
  const auto size = byte < 0x80 ? 0
                                : utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                                   static_cast<ptrdiff_t>(text.size()), &code);
  if (size <= 0) {
    piece += lowercase ? absl::ascii_tolower(byte) : text[0];
    text.remove_prefix(1);
    return absl::ascii_ispunct(byte) && byte != '_' ? Glyph::kPunctuation : Glyph::kLetter;
  }
  text.remove_prefix(static_cast<size_t>(size));
  std::array<uint8_t, 4> bytes{};
  piece.append(bytes.begin(),
               bytes.begin() +
                   utf8proc_encode_char(lowercase ? utf8proc_tolower(code) : code, bytes.data()));
  const char category = *utf8proc_category_string(code);
  if (category == 'Z') return Glyph::kSpace;
  return category == 'P' || category == 'S' ? Glyph::kPunctuation : Glyph::kLetter;
}

}  // namespace

std::string_view in_lower_case(std::string_view text, std::string& room) {
  room.clear();
  while (!text.empty()) move_character(text, true, room);
  return room;
}

WordCoder::WordCoder(const pb::Input& input)
    : lowercase_(input.lowercase()),
      split_punctuation_(input.split_punctuation()),
      ngrams_(input.ngrams()) {
  if (ngrams_ < 1 || ngrams_ > kMaxNgrams) {
    throw UsageError("--ngrams must be from 1 to {}, not {}", kMaxNgrams, ngrams_);
  }
}

void WordCoder::add_changed(std::string_view word, Record& record, Names* names) {
  if (std::ranges::all_of(word, [](char c) { return c >= 'a' && c <= 'z'; })) {
    return emit(word, record, names);
  }
  piece_.clear();
  while (!word.empty()) {
    const size_t before = piece_.size();
    const Glyph glyph = move_character(word, lowercase_, piece_);
    if (glyph == Glyph::kLetter || !split_punctuation_) continue;
    const std::string_view both = piece_;
    if (before > 0) emit(both.substr(0, before), record, names);
    if (glyph == Glyph::kPunctuation) emit(both.substr(before), record, names);
    piece_.clear();
  }
  if (!piece_.empty()) emit(piece_, record, names);
}

void WordCoder::end_slot(Record& record) const {
  const size_t end = record.ids.size();
  for (size_t first = record.ends.empty() ? 0 : record.ends.back(); ngrams_ > 1 && first < end;
       ++first) {
    uint64_t id = record.ids[first];
    for (size_t next = first + 1; next < std::min(first + ngrams_, end); ++next) {
      id = mix(id) + record.ids[next];
      record.ids.push_back(id);
    }
  }
  record.end_slot();
}

}  // namespace troupe
