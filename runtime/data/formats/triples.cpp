// This file parses the edges of a knowledge graph. A row has a head, a relation and a tail, in the
// order and with the delimiter that the input gives.

#include <fmt/format.h>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/formats/triple_cells.hpp"

namespace troupe {
namespace {

bool resembles_triples(std::string_view line) {
  line = trim(line);
  return std::ranges::count(line, '\t') == 2 && line.find(' ') > line.size() &&
         !line.starts_with("label") && !line.ends_with("\tlabel");
}

class TriplesParser final : public Parser {
 public:
  TriplesParser(const pb::Input& input, Labels /*labels*/)
      : Parser(input),
        order_(TripleOrder::of(input)),
        has_delimiter_(input.has_delimiter()),
        cells_(input.delimiter()) {
    schema_.id_slots.assign(kTripleParts.begin(), kTripleParts.end());
    if (!input.use_slots().empty()) throw UsageError("--use-slots does not apply to triples files");
  }

  /// A header is not a record, even where files were joined. A header that gives another order is
  /// left for `parse` to refuse.
  bool holds_record(std::string_view line) const override {
    if (cells_.split(line) == 0 || (!has_seen_row_ && is_above_triples(line))) return false;
    has_seen_row_ = true;
    const auto named = cells_.order_named();
    return !named || !named->suits(order_);
  }

  void parse(std::string_view line, Record& record) override {
    const size_t cells = cells_.split(line);
    if (const auto named = cells_.order_named()) {
      throw Error("the row is a header that gives another order; pass --triple-order {}",
                  fmt::join(named->names(), ","));
    }
    // Cells that are not read may be empty, unless that leaves it unclear where the row starts.
    if (cells != order_.columns && (cells > order_.columns || line.starts_with('\t') ||
                                    cells <= std::ranges::max(order_.places))) {
      fail_on_cell_count(line, cells);
    }
    for (size_t part = 0; part < 3; ++part) {
      const std::string_view name = cells_[order_.places[part]];
      if (name.empty()) throw Error("the row's {} is empty", kTripleParts[part]);
      record.ids.push_back(stable_hash(name));
      if (names_ != nullptr) names_->add(record.ids.back(), name);
      record.end_slot();
    }
  }

 private:
  [[noreturn]] void fail_on_cell_count(std::string_view line, size_t cells) const {
    const bool may_be_delimited =
        line.find_first_of(",;|:") < line.size() && line.find('\t') > line.size();
    throw Error("a triple has {} cells ({}), but this row has {}{}", order_.columns,
                fmt::join(order_.names(), ", "), cells,
                cells == 1 || (may_be_delimited && !has_delimiter_) ? "; check --delimiter"
                : cells > order_.columns ? "; --triple-order names a further column as other"
                                         : "");
  }

  TripleOrder order_;
  bool has_delimiter_;
  mutable TripleCells cells_;
  mutable bool has_seen_row_ = false;
};

}  // namespace

extern const Format kTriples{.name = "triples",
                             .named_labels = false,
                             .make_parser = construct<TriplesParser>,
                             .resembles = resembles_triples,
                             .options = "delimiter triple_order",
                             .has_labels = false,
                             .has_names = true,
                             .usual_model = "transe"};

}  // namespace troupe
