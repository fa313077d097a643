#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/base/tokens.hpp"

namespace troupe {

inline constexpr std::array<std::string_view, 3> kTripleParts{"head", "relation", "tail"};
/// What --triple-order calls a column that is not read.
inline constexpr std::string_view kOtherColumn = "other";

/// Which of a row's cells hold the parts of its triple.
struct TripleOrder {
  /// Returns the input's order. Throws a UsageError unless it names each part once.
  static TripleOrder of(const pb::Input& input);

  /// Returns the name of each column, as --triple-order lists them.
  std::vector<std::string> names() const;
  /// Whether a header that gives this order suits `rows`. It may lack their first column, because
  /// pandas and R give no name to the column of row numbers.
  bool suits(const TripleOrder& rows) const;

  /// The positions of the head, the relation and the tail.
  std::array<size_t, 3> places{0, 1, 2};
  size_t columns = 3;
};

/// Whether `line` is one of those that may come before a file's header and triples: the number of
/// triples, a comment, or Excel's line that names the delimiter.
bool is_above_triples(std::string_view line);

/// Splits the rows of a file of triples into cells. Not thread-safe.
class TripleCells {
 public:
  /// With a `delimiter`, a row is split there, and its cells may be quoted as in CSV. Without one,
  /// it is split at spaces. A row that has tabs, and has no `delimiter`, is split at the tabs.
  explicit TripleCells(const std::string& delimiter);

  /// Splits `line`, and returns its number of cells. Empty cells at the end do not count.
  size_t split(std::string_view line);
  /// Returns a cell, without the white space around it.
  std::string_view operator[](size_t cell) const { return cells_[cell]; }
  /// Returns the order that the cells give if they are a header, such as "subject predicate
  /// object".
  std::optional<TripleOrder> order_named() const;

 private:
  void split_at_delimiter(std::string_view line);

  std::string delimiter_;
  Tokens tokens_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
};

}  // namespace troupe
