#pragma once

#include <string>

#include "messages/job.pb.h"
#include "runtime/base/hash.hpp"
#include "runtime/data/records/id_names.hpp"
#include "runtime/data/records/record.hpp"

namespace troupe {

/// Turns words into ids, as the input's `lowercase`, `split_punctuation` and `ngrams` say. Saved
/// models hold these ids: never change them. Not thread-safe.
class WordCoder {
 public:
  static constexpr uint32_t kMaxNgrams = 8;

  explicit WordCoder(const pb::Input& input);

  /// Adds the ids of a text with no white space in it. `names` may be null.
  void add(std::string_view word, Record& record, Names* names) {
    lowercase_ || split_punctuation_ ? add_changed(word, record, names) : emit(word, record, names);
  }
  /// Adds the n-grams of the slot's words, and ends it.
  void end_slot(Record& record) const;

 private:
  static void emit(std::string_view word, Record& record, Names* names) {
    record.ids.push_back(stable_hash(word));
    if (names != nullptr) names->add(record.ids.back(), word);
  }
  void add_changed(std::string_view word, Record& record, Names* names);

  bool lowercase_;
  bool split_punctuation_;
  uint32_t ngrams_;
  std::string piece_;
};

}  // namespace troupe
