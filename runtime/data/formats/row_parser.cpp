#include "runtime/data/formats/row_parser.hpp"

#include <fmt/format.h>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {

void RowParser::use(const Origin& origin) {
  try {
    if (!origin.header.empty() && origin.header != header_) {
      header_.clear();
      parser_->read_header(origin.header);
      header_ = origin.header;
    }
    if (origin.description == description_) return;
    description_.clear();
    unpacker_.reset();
    if (origin.description.empty() || input_.format().empty()) return;
    if (!input_.keep().empty()) throw Error("converted records have no columns to --keep");
    unpacker_.emplace(input_, origin.description);
    description_ = origin.description;
  } catch (const Error& error) {
    throw Error("{}: {}", origin.path, error.what());
  }
}

void RowParser::parse(std::string_view row, Record& record) {
  record.clear();
  if (!is_packed(row)) return parser_->parse(row, record);
  unpacker_->unpack(row, record);
  if (labels_ == Labels::kIgnored) record.label = {};
}

void RowParser::scan(std::string_view row, Record& record) {
  if (is_packed(row)) return parse(row, record);
  record.clear();
  parser_->scan(row, record);
}

std::string RowParser::text_of(std::string_view row) {
  if (!is_packed(row) && !holds_cell_rows(header_)) return std::string(row);
  std::string text;
  try {
    if (!is_packed(row)) return cell_row_as_csv(row);
    Record record;
    parse(row, record);
    append_multislot(schema(), record, record.label, text);
    return text;
  } catch (const Error&) {
    return quote(row);
  }
}

void append_multislot(const Schema& schema, const Record& record, std::string_view label,
                      std::string& text) {
  const auto add = [&](const auto* values, size_t count) {
    fmt::format_to(std::back_inserter(text), "{}{}{} ", count, count > 0 ? " " : "",
                   fmt::join(values, values + count, " "));
  };
  for (uint32_t begin = 0; const uint32_t end : record.ends) {
    add(record.ids.data() + begin, end - begin);
    begin = end;
  }
  std::vector<float> logarithms;
  for (const double number : record.numbers)
    logarithms.push_back(std::isnan(number) ? 0 : log_scale(static_cast<float>(number)));
  for (const float* floats = (logarithms.empty() ? record.floats : logarithms).data();
       const FloatSlot& slot : schema.float_slots) {
    add(floats, slot.width);
    floats += slot.width;
  }
  text.append("1 ").append(label);
}

}  // namespace troupe
