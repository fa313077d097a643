// This file parses the ranking format. A row has a query, a text that matches it and a text that
// does not, separated by tabs.

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/word_coder.hpp"

namespace troupe {
namespace {

bool resembles_ranking(std::string_view line) {
  return std::ranges::count(trim(line), '\t') == 2 && std::ranges::count(line, ' ') > 2;
}

class RankingParser final : public Parser {
 public:
  RankingParser(const pb::Input& input, Labels labels)
      : Parser(input), labels_(labels), coder_(input) {
    schema_.id_slots = {"query", "positive", "negative"};
    if (!input.use_slots().empty()) throw UsageError("--use-slots does not apply to ranking files");
  }

  void parse(std::string_view line, Record& record) override {
    cells_.split_cells(line, '\t');
    size_t cells = cells_.size();
    while (cells > 3 && trim(cells_[cells - 1]).empty()) --cells;
    if (cells != 3 && (cells != 2 || labels_ == Labels::kRequired)) {
      throw Error(
          "a ranking row has 3 tab-separated cells (query, positive, negative), but this one has "
          "{}",
          cells);
    }
    for (size_t cell = 0; cell < 3; ++cell) {
      words_.split_words(cell < cells ? cells_[cell] : "");
      if (words_.size() == 0 && labels_ == Labels::kRequired) {
        throw Error("the row's {} cell has no words", schema_.id_slots[cell]);
      }
      for (size_t i = 0; i < words_.size(); ++i) coder_.add(words_[i], record, names_);
      coder_.end_slot(record);
    }
  }

 private:
  Labels labels_;
  WordCoder coder_;
  Tokens cells_;
  Tokens words_;
};

}  // namespace

extern const Format kRanking{.name = "ranking",
                             .named_labels = false,
                             .make_parser = construct<RankingParser>,
                             .resembles = resembles_ranking,
                             .options = "lowercase split_punctuation ngrams",
                             .has_labels = false,
                             .has_names = true,
                             .usual_model = "pairwise"};

}  // namespace troupe
