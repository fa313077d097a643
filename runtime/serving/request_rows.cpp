#include "runtime/serving/request_rows.hpp"

namespace troupe {

RequestRows::RequestRows(std::optional<std::vector<std::string>> columns)
    : takes_lines_(!columns),
      columns_(std::move(columns).value_or(std::vector<std::string>{kLine})),
      most_rows_(std::min(RequestLimits::kRows,
                          RequestLimits::kValues / std::max<size_t>(columns_.size(), 1))),
      starts_(columns_.size()),
      context_(columns_.size()) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    places_.emplace(columns_[i], i);
    folded_places_.emplace(folded_name(columns_[i]), i);
  }
}

std::string RequestRows::name_of(size_t row) {
  return row == kContext ? "the context" : fmt::format("row {} (index {})", row + 1, row);
}

size_t RequestRows::place_of(std::string_view name) {
  constexpr size_t kRememberedNames = 1024;
  constexpr size_t kRememberedBytes = 256;
  const auto known = places_.find(absl::string_view(name.data(), name.size()));
  if (known != places_.end()) return known->second;
  const auto similar = folded_places_.find(folded_name(trim(name)));
  const size_t place = similar == folded_places_.end() ? kUnused : similar->second;
  if (places_.size() < columns_.size() + kRememberedNames && name.size() <= kRememberedBytes)
    places_.emplace(std::string(name), place);
  return place;
}

void RequestRows::clear() {
  size_ = 0;
  cells_.clear();
  for (std::vector<uint32_t>& starts : starts_) starts.clear();
  if (std::exchange(has_context_, false)) std::ranges::fill(context_, 0);
  lines_.clear();
}

void RequestRows::set_text(size_t place, size_t row, std::string_view text) {
  if (!takes_lines_) return start_cell(place, row).add_text(text);
  if (row == kContext) throw Error("this model takes lines, which cannot share a context");
  if (text.ends_with('\n')) text.remove_suffix(1);
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (text.find('\n') < text.size()) throw Error("it holds several lines; send each as a row");
  lines_.resize(std::max(lines_.size(), row + 1));
  lines_[row] = text;
}

std::string_view RequestRows::line(size_t row) const {
  if (row < lines_.size() && lines_[row]) return *lines_[row];
  throw Error("it has no {}, and this request takes a line of text for each row", quote(kLine));
}

void RequestRows::share(size_t place) {
  context_[place] = start_of(place, 0);
  starts_[place].clear();
  has_context_ = true;
}

}  // namespace troupe
