#include "runtime/serving/request_batcher.hpp"

#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/crosses.hpp"

namespace troupe {

pb::Input input_for_requests(pb::Input input) {
  input.clear_keep();
  if (!input.builds_history()) return input;
  const std::vector<std::string> names = column_names(input);
  input.clear_builds_history();
  input.set_history(std::ranges::count(names, "history") == 0 ? "history"
                                                              : "history of " + input.item());
  // The last column's slot lies where that of a built history does.
  input.add_columns()->set_name(input.history());
  if (!input.use_slots().empty()) input.add_use_slots(input.history());
  return input;
}

std::optional<std::vector<std::string>> columns_for_requests(const pb::Input& input) {
  if (!find_format(input.format()).is_table) return std::nullopt;
  std::vector<std::string> columns = WantedColumns(input, Labels::kIgnored).required;
  const std::vector<bool> chosen = choose_slots(input, column_names(input));
  for (size_t i = 0; const pb::Column& column : input.columns()) {
    if (chosen[i++] && column.kind() != pb::Column::IGNORED) columns.push_back(column.name());
  }
  absl::flat_hash_set<std::string> seen;
  std::erase_if(columns, [&](const std::string& name) { return !seen.insert(name).second; });
  return columns;
}

RequestBatcher::RequestBatcher(const pb::Input& input)
    : maker_(no_disk_, input, Labels::kIgnored, BadRows::kFail),
      rows_(columns_for_requests(input)),
      origin_{"the request"},
      is_crossed_(rows_.columns().size()) {
  if (rows_.takes_lines()) return;
  pb::TableLayout layout;
  layout.set_kind(pb::TableLayout::CELL_ROWS);
  layout.mutable_names()->Assign(rows_.columns().begin(), rows_.columns().end());
  origin_.header = pack_layout(layout);

  const Schema& schema = maker_.schema();
  slot_columns_.assign(schema.id_slots.size(), RequestRows::kUnused);
  for (size_t i = 0; i + static_cast<size_t>(input.cross_size()) < slot_columns_.size(); ++i)
    slot_columns_[i] = rows_.place_of(schema.id_slots[i]);
  const std::vector<bool> chosen = choose_slots(input, column_names(input));
  for (size_t i = 0; const pb::Column& column : input.columns()) {
    if (!chosen[i++]) continue;
    float_columns_.insert(float_columns_.end(), float_slots_of(column).size(),
                          rows_.place_of(column.name()));
  }
  for (const std::string& cross : input.cross()) {
    for (const std::string& part : parts_of_cross(cross)) is_crossed_[rows_.place_of(part)] = true;
  }
}

void RequestBatcher::for_each_batch(const std::function<void(const pb::Batch&)>& visit) {
  // Small batches stay in the processor's cache, but each batch looks the context up again.
  const size_t most_records = rows_.has_context() ? 1024 : kInOrder.batch_size;
  context_.Clear();
  if (rows_.has_context()) add(RequestRows::kContext, context_);
  batch_.Clear();
  size_t all_ids = 0;
  for (size_t row = 0; row < rows_.size(); ++row) {
    const int ids_before = batch_.ids_size();
    if (rows_.has_context()) {
      own_.Clear();
      add(row, own_);
      append_with_context();
    } else {
      add(row, batch_);
    }
    const auto ids = static_cast<size_t>(batch_.ids_size() - ids_before);
    if (ids > RequestLimits::kIdsInRow) {
      throw Error("{}: a row may have at most {} categories and words", RequestRows::name_of(row),
                  RequestLimits::kIdsInRow);
    }
    all_ids += ids;
    if (all_ids > RequestLimits::kValues)
      throw Error("a request may have at most {} categories and words", RequestLimits::kValues);
    if (row + 1 < rows_.size() && batch_.records() < most_records &&
        static_cast<size_t>(batch_.ids_size()) < RequestLimits::kIdsInRow)
      continue;
    visit(batch_);
    batch_.Clear();
  }
}

void RequestBatcher::append_to(pb::Batch& pool) {
  for (size_t row = 0; row < rows_.size(); ++row) {
    add(row, pool);
    if (static_cast<size_t>(pool.ids_size()) > RequestLimits::kIdsInRow)
      throw Error("the requests have too many categories and words for one batch");
  }
}

void RequestBatcher::add(size_t row, pb::Batch& batch) {
  try {
    maker_.add(origin_, rows_.takes_lines() ? rows_.line(row) : cell_row(row), batch);
  } catch (const Error& error) {
    throw Error("{}: {}", RequestRows::name_of(row), error.what());
  }
}

std::string_view RequestBatcher::cell_row(size_t row) {
  constexpr size_t kCrossedBytes = 4096;
  const bool has_context = rows_.has_context() && row != RequestRows::kContext;
  size_t size = 0;
  const auto append = [&](std::string_view bytes) {
    if (size + bytes.size() > cell_row_.size()) cell_row_.resize(2 * (size + bytes.size()));
    std::memcpy(cell_row_.data() + size, bytes.data(), bytes.size());
    size += bytes.size();
  };
  append("\1");
  for (size_t place = 0; place < is_crossed_.size(); ++place) {
    if (!has_context || !is_shared(place)) {
      append(rows_.stored_cell(place, row));
      continue;
    }
    const std::string& name = rows_.columns()[place];
    if (rows_.has(place, row)) throw Error("column {}: the context has it too", quote(name));
    const std::string_view cell = rows_.stored_cell(place, RequestRows::kContext);
    if (is_crossed_[place] && cell.size() > kCrossedBytes) {
      throw Error("column {}: a shared column in a cross may have at most {} bytes", quote(name),
                  kCrossedBytes);
    }
    append(is_crossed_[place] ? cell : std::string_view("\0", 1));
  }
  return {cell_row_.data(), size};
}

void RequestBatcher::append_with_context() {
  for (int slot = 0; const size_t place : slot_columns_) {
    const pb::Batch& from = is_shared(place) ? context_ : own_;
    const uint64_t* ids = from.ids().data();
    batch_.mutable_ids()->Add(ids + (slot == 0 ? 0 : from.ends(slot - 1)), ids + from.ends(slot));
    batch_.add_ends(static_cast<uint32_t>(batch_.ids_size()));
    ++slot;
  }
  for (int at = 0; const size_t place : float_columns_)
    batch_.add_floats((is_shared(place) ? context_ : own_).floats(at++));
  batch_.set_records(batch_.records() + 1);
}

}  // namespace troupe
