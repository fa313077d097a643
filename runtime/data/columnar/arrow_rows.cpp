#include "runtime/data/columnar/arrow_rows.hpp"

#include <algorithm>

#include "runtime/data/formats/table_layout.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxStructDepth = 32;

// NOLINTNEXTLINE(misc-no-recursion)
void add_fields(const ArrowSchema& parent, const ArrowColumn& outer,
                std::vector<ArrowColumn>& columns) {
  for (int64_t i = 0; i < parent.n_children; ++i) {
    const ArrowSchema& field = *parent.children[i];
    ArrowColumn column = outer;
    column.name.append(outer.path.empty() ? "" : ".")
        .append(trim(field.name != nullptr ? field.name : ""));
    column.path.push_back(i);
    if (column.name.starts_with("__index_level_")) continue;
    if (std::string_view(field.format) == "+s" && column.path.size() < kMaxStructDepth) {
      add_fields(field, column, columns);
      continue;
    }
    if (columns.size() == kMaxTableColumns)
      throw Error("it has more than {} columns", kMaxTableColumns);
    if (!(column.write = value_writer_for(field))) column.type = describe_type(field);
    column.write_quantity = quantity_writer_for(field);
    columns.push_back(std::move(column));
  }
}

}  // namespace

std::vector<ArrowColumn> columns_of(const ArrowSchema& table) {
  if (std::string_view(table.format) != "+s") throw Error("it is a single column, and not a table");
  std::vector<ArrowColumn> columns;
  add_fields(table, {}, columns);
  return columns;
}

bool add_to_layout(const ArrowColumn& column, bool is_wanted, pb::TableLayout& layout) {
  if (is_wanted && column.write) {
    layout.add_names(column.name);
    return true;
  }
  pb::TableLayout::Unreadable& unread = *layout.add_unreadable();
  unread.set_name(column.name);
  if (!column.write) unread.set_type(column.type);
  return false;
}

void ArrowRows::use(const ArrowArray& batch) {
  unread_ = {};
  written_ = 0;
  length_ = batch.length;
  bound_.clear();
  for (const ArrowColumn& column : columns_) {
    BoundColumn& bound = bound_.emplace_back(BoundColumn{&column.write, {&batch, 0}, {}});
    for (const int64_t child : column.path) {
      const ArrowArray& parent = *bound.values.array;
      if (parent.null_count != 0 && parent.buffers[0] != nullptr)
        bound.structs.push_back(bound.values);
      if (child >= parent.n_children)
        throw Error("a batch lacks the column {}", quote(column.name));
      // A struct's offset applies to its children, on top of their own.
      bound.values = {parent.children[child], bound.values.shift + parent.offset};
    }
  }
}

void ArrowRows::write_tile() {
  unread_ = std::span(tile_).first(std::min(tile_.size(), static_cast<size_t>(length_ - written_)));
  for (CellRowWriter& row : unread_) row.clear();
  for (const BoundColumn& column : bound_) {
    const auto [array, shift] = column.values;
    if (column.structs.empty()) {
      (*column.write)(*array, written_ + shift, unread_);
      continue;
    }
    for (int64_t index = written_; CellRowWriter & row : unread_) {
      const auto is_null_here = [index](const Place& place) {
        return is_null(*place.array, index + place.shift);
      };
      std::ranges::any_of(column.structs, is_null_here)
          ? row.add_missing()
          : (*column.write)(*array, index + shift, {&row, 1});
      ++index;
    }
  }
  written_ += std::ssize(unread_);
}

CellRowWriter* ArrowRows::next() {
  if (unread_.empty() && written_ < length_) write_tile();
  if (unread_.empty()) return nullptr;
  return std::exchange(unread_, unread_.subspan(1)).data();
}

}  // namespace troupe
