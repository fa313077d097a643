#include "runtime/data/formats/table_layout.hpp"

#include <utf8proc.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/column_roles.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/crosses.hpp"

namespace troupe {
namespace {

/// No line of text starts like this. The byte after it is the layout's kind.
constexpr std::string_view kLayoutMagic{"\0L1", 3};

}  // namespace

std::string pack_layout(const pb::TableLayout& layout) {
  return std::string(kLayoutMagic) + static_cast<char>(layout.kind()) + layout.SerializeAsString();
}

std::optional<pb::TableLayout> unpack_layout(std::string_view header) {
  if (header.size() <= kLayoutMagic.size() || !header.starts_with(kLayoutMagic))
    return std::nullopt;
  pb::TableLayout layout;
  if (!layout.ParseFromString(std::string(header.substr(kLayoutMagic.size() + 1))) ||
      header[kLayoutMagic.size()] != layout.kind() ||
      (layout.kind() == pb::TableLayout::DELIMITED &&
       (layout.delimiter().empty() || layout.names().empty())))
    throw Error("the list of its columns is damaged");
  return layout;
}

bool holds_cell_rows(std::string_view header) {
  return header.starts_with(kLayoutMagic) &&
         header.substr(kLayoutMagic.size()).starts_with(char{pb::TableLayout::CELL_ROWS});
}

std::string folded_name(std::string_view name) {
  if (name.size() > 1 && name.starts_with('#')) name = trim(name.substr(1));
  utf8proc_uint8_t* folded = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &folded,
      static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owned(folded, std::free);
  // A name that is not UTF-8 has no other spellings.
  if (size < 0) return std::string(name);
  return {reinterpret_cast<const char*>(folded), static_cast<size_t>(size)};
}

WantedColumns::WantedColumns(const pb::Input& input, Labels labels) {
  if (input.columns().empty()) return;
  const std::vector<bool> chosen = choose_slots(input, column_names(input));
  std::vector<std::string> others;
  for (size_t i = 0; const pb::Column& column : input.columns()) {
    if (!chosen[i++] || column.kind() == pb::Column::IGNORED) continue;
    (may_be_absent(input, column) ? others : required).push_back(column.name());
  }
  for (const std::string& cross : input.cross())
    std::ranges::copy(parts_of_cross(cross), std::back_inserter(required));
  required.insert(required.end(), input.keep().begin(), input.keep().end());
  if (labels == Labels::kRequired) {
    if (input.has_label()) required.push_back(input.label());
    required.insert(required.end(), input.labels().begin(), input.labels().end());
    if (input.has_group()) required.push_back(input.group());
    if (input.has_weight()) others.push_back(input.weight());
  }
  if (is_for_ranking(input) && input.has_user()) others.push_back(input.user());
  if (input.has_time()) others.push_back(input.time());
  absl::flat_hash_set<std::string> seen;
  for (const std::vector<std::string>* names : {&required, &others}) {
    std::ranges::copy_if(*names, std::back_inserter(all),
                         [&](const std::string& name) { return seen.insert(name).second; });
  }
}

ColumnIndex::ColumnIndex(const pb::TableLayout& layout, const std::vector<std::string>& wanted)
    : layout_(layout) {
  const absl::flat_hash_set<absl::string_view> taken(wanted.begin(), wanted.end());
  for (size_t i = 0; const std::string& name : layout.names()) {
    const auto add = [&](auto& places, const std::string& key) {
      const auto [place, is_new] = places.emplace(key, Place{i});
      place->second.is_repeated = !is_new;
    };
    add(exact_, name);
    if (!taken.contains(name)) add(folded_, folded_name(name));
    ++i;
  }
}

const ColumnIndex::Place* ColumnIndex::look_up(const std::string& name) const {
  if (const auto same = exact_.find(name); same != exact_.end()) return &same->second;
  const auto similar = folded_.find(folded_name(name));
  return similar == folded_.end() ? nullptr : &similar->second;
}

std::optional<size_t> ColumnIndex::place_of(const std::string& name) const {
  const Place* place = look_up(name);
  return place != nullptr ? std::optional(place->first) : std::nullopt;
}

size_t ColumnIndex::find(const std::string& name, std::string_view purpose,
                         std::string_view remedy) const {
  if (const Place* place = look_up(name)) {
    if (!place->is_repeated) return place->first;
    throw Error("it has two columns named {}\n  rename one, or --ignore them", quote(name));
  }
  std::vector<std::string> names(layout_.names().begin(), layout_.names().end());
  while (names.size() > 1 && names.back().empty()) names.pop_back();
  for (const pb::TableLayout::Unreadable& other : layout_.unreadable()) {
    if (other.name() == name && other.has_type())
      throw unreadable_column(
          other, fmt::format("it is needed {}, so convert it to text, numbers or a list", purpose));
    names.push_back(other.name());
  }
  throw Error("it has no column {} {}, but only {}\n  {}", quote(name), purpose,
              list_names(names, 20), remedy);
}

Error unreadable_column(const pb::TableLayout::Unreadable& column, std::string_view remedy) {
  return Error("column {} has the type {}, which troupe cannot read\n  {}", quote(column.name()),
               column.type(), remedy);
}

}  // namespace troupe
