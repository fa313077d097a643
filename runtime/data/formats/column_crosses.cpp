#include "runtime/data/formats/column_crosses.hpp"

#include "runtime/data/formats/crosses.hpp"

namespace troupe {

ColumnCrosses::ColumnCrosses(const pb::Input& input) {
  for (const std::string& name : input.cross()) {
    Cross& cross = crosses_.emplace_back(Cross{name, stable_hash(name)});
    for (const std::string& part : parts_of_cross(name)) {
      const auto column = std::ranges::find(input.columns(), part, &pb::Column::name);
      const bool has_several =
          (input.has_history() && part == input.history()) ||
          (column != input.columns().end() && column->kind() == pb::Column::TEXT);
      cross.parts.push_back(
          {part, has_several ? CategoryReader::Holds::kSeveral : CategoryReader::Holds::kOne});
    }
  }
}

void ColumnCrosses::find_columns(const ColumnIndex& columns, std::string_view remedy) {
  for (Cross& cross : crosses_) {
    for (Part& part : cross.parts) part.place = columns.find(part.name, "to --cross", remedy);
  }
}

void ColumnCrosses::add_ids(std::span<const std::string_view> cells, CategoryReader& reader,
                            Record& record, Names* names) {
  for (const Cross& cross : crosses_) {
    size_t count = 1;
    for (const Part& part : cross.parts) {
      size_t made = 0;
      reader.for_each(cells[part.place], part.holds, [&](std::string_view category) {
        require_small_cross(cross.name, made + count);
        if (longer_.size() < made + count) longer_.resize(made + count);
        for (size_t i = 0; i < count; ++i) {
          std::string& text = longer_[made++];
          &part == cross.parts.data() ? text = category : ((text = joined_[i]) += ':') += category;
        }
      });
      joined_.swap(longer_);
      count = made;
    }
    for (const std::string& category : std::span(joined_).first(count)) {
      const uint64_t id = record.ids.emplace_back(stable_hash(category, cross.seed));
      if (names != nullptr && names->wants(id)) names->add(id, cross.name + '=' + category);
    }
    record.end_slot();
  }
}

}  // namespace troupe
