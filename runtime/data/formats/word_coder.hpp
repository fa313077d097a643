#pragma once

#include <string>

#include "messages/job.pb.h"
#include "runtime/base/hash.hpp"
#include "runtime/data/records/id_names.hpp"
#include "runtime/data/records/record.hpp"

namespace troupe {

/// Converts the letters of UTF-8 text to lower case. The result points into `room`.
std::string_view in_lower_case(std::string_view text, std::string& room);

/// Turns words into ids, following the input's `lowercase`, `split_punctuation` and `ngrams`
/// options. Saved models store these ids, so the way they are computed must never change. Not
/// thread-safe.
class WordCoder {
 public:
  static constexpr uint32_t kMaxNgrams = 8;

  explicit WordCoder(const pb::Input& input);

  /// Adds the ids of `word`, which has no white space, to `record`. Splitting at punctuation can
  /// give several ids. The text behind each id is added to `names`, unless that is null.
  void add(std::string_view word, Record& record, Names* names) {
    lowercase_ || split_punctuation_ ? add_changed(word, record, names) : emit(word, record, names);
  }
  /// Adds the n-grams of the current slot's words to `record`, and ends the slot.
  void end_slot(Record& record) const;

 private:
  static void emit(std::string_view word, Record& record, Names* names) {
    record.ids.push_back(stable_hash(word));
    if (names != nullptr) names->add(record.ids.back(), word);
  }
  /// Does the work of `add` when words are lowercased or split at punctuation.
  void add_changed(std::string_view word, Record& record, Names* names);

  bool lowercase_;
  bool split_punctuation_;
  uint32_t ngrams_;
  std::string piece_;
};

}  // namespace troupe
