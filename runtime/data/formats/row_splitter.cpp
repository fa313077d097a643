#include "runtime/data/formats/row_splitter.hpp"

#include "runtime/data/formats/cell_row.hpp"

namespace troupe {
namespace {

pb::TableLayout with_json_columns(pb::TableLayout layout, const std::vector<std::string>& wanted) {
  if (layout.kind() == pb::TableLayout::JSON_LINES)
    layout.mutable_names()->Assign(wanted.begin(), wanted.end());
  return layout;
}

}  // namespace

CsvSplitter csv_splitter_for(const pb::Input& input, const pb::TableLayout& layout) {
  int named = layout.names_size();
  while (named > 1 && layout.names(named - 1).empty()) --named;
  CsvSplitter splitter(layout.delimiter(), parse_quotes(input.quotes()));
  splitter.expect(static_cast<size_t>(named), static_cast<size_t>(layout.names_size()));
  return splitter;
}

RowSplitter::RowSplitter(const pb::Input& input, pb::TableLayout layout,
                         const std::vector<std::string>& wanted)
    : layout_(with_json_columns(std::move(layout), wanted)), columns_(layout_, wanted) {
  if (layout_.kind() == pb::TableLayout::DELIMITED) csv_ = csv_splitter_for(input, layout_);
  if (layout_.kind() == pb::TableLayout::JSON_LINES)
    json_.emplace(wanted, JsonSplitter::NewKeys::kSkip);
}

const std::vector<std::string_view>& RowSplitter::split(std::string_view row) {
  if (csv_) return csv_->split(row);
  if (json_) return json_->split(row);
  split_cell_row(row, cells_);
  if (std::ssize(cells_) != layout_.names_size())
    throw Error("the row has {} cells, and the table has {} columns", cells_.size(),
                layout_.names_size());
  return cells_;
}

}  // namespace troupe
