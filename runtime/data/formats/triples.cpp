// This file parses the edges of a knowledge graph. A row has a head, a relation and a tail,
// separated by tabs, or by spaces if it has no tab.

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/formats/format.hpp"

namespace troupe {
namespace {

bool resembles_triples(std::string_view line) {
  line = trim(line);
  return std::ranges::count(line, '\t') == 2 && line.find(' ') > line.size() &&
         !line.starts_with("label");
}

class TriplesParser final : public Parser {
 public:
  TriplesParser(const pb::Input& input, Labels /*labels*/) : Parser(input) {
    schema_.id_slots = {"head", "relation", "tail"};
    if (!input.use_slots().empty()) throw UsageError("--use-slots does not apply to triples files");
  }

  void parse(std::string_view line, Record& record) override {
    line = trim(line);
    line.find('\t') < line.size() ? cells_.split_cells(line, '\t') : cells_.split_words(line);
    if (cells_.size() != 3) {
      throw Error("a triple has 3 tab-separated cells (head, relation, tail), but this row has {}",
                  cells_.size());
    }
    if (trim(cells_[1]).empty()) throw Error("the row's relation is empty");
    for (size_t cell = 0; cell < 3; ++cell) {
      const std::string_view name = trim(cells_[cell]);
      record.ids.push_back(stable_hash(name));
      if (names_ != nullptr) names_->add(record.ids.back(), name);
      record.end_slot();
    }
  }

 private:
  Tokens cells_;
};

}  // namespace

extern const Format kTriples{.name = "triples",
                             .named_labels = false,
                             .make_parser = construct<TriplesParser>,
                             .resembles = resembles_triples,
                             .has_labels = false,
                             .has_names = true,
                             .usual_model = "transe"};

}  // namespace troupe
