#include "runtime/data/events/event_reader.hpp"

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/category_reader.hpp"
#include "runtime/data/formats/find_layout.hpp"
#include "runtime/data/formats/row_splitter.hpp"
#include "runtime/data/formats/times.hpp"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/host/interruption.hpp"

namespace troupe {
namespace {

std::vector<std::string> columns_of_events(const pb::Input& input) {
  std::vector<std::string> names{input.user(), input.item(), input.time(), input.history()};
  std::erase(names, "");
  return names;
}

/// Reads the user, the item's name and the time from the rows of one file.
class EventCells {
 public:
  EventCells(const pb::Input& input, const Origin& origin)
      : splitter_(input, layout_in(input, Labels::kIgnored, origin.header),
                  columns_of_events(input)),
        categories_(input),
        times_(input.day_first()),
        time_name_(input.time()) {
    const ColumnIndex& columns = splitter_.columns();
    categories_.set_delimiter(splitter_.delimiter());
    const bool has_histories = input.has_history() && columns.place_of(input.history());
    if (!has_histories || (input.has_user() && columns.place_of(input.user())))
      user_ = columns.find(input.user(), "for the user", "each event needs its user: see --user");
    if (!has_histories || columns.place_of(input.item()))
      item_ = columns.find(input.item(), "for the item", "each event needs its item: see --item");
    if (input.has_time())
      time_ = columns.find(input.time(), "for the time", "each event needs its time: see --time");
  }

  /// `number` counts the rows of all the files, from 1.
  void read(std::string_view row, uint64_t number, Event& event) {
    const std::vector<std::string_view>& cells = splitter_.split(row);
    event.item_name = item_ ? cells[*item_] : "";
    if (const auto user = user_ ? categories_.spelling_of(cells[*user_]) : std::nullopt) {
      event.user = *user;
      event.user_name = is_quantity(cells[*user_]) ? *user : cells[*user_];
    } else if (!user_ || !needs_user_) {
      event.user = fmt::format("\1{:020}", number);
      event.user_name = std::to_string(number);
    } else {
      throw Error("the row has no user");
    }
    if (time_) event.time = time_in(cells[*time_]);
  }

  void let_rows_lack_users() { needs_user_ = false; }

 private:
  /// Any number will do as a time, because only the order matters.
  double time_in(std::string_view cell) {
    if (is_quantity(cell)) return quantity_in(cell);
    if (const auto number = number_in(cell, splitter_.delimiter())) return *number;
    if (const auto date = times_.read_date(cell)) return *date;
    throw Error("column {}: {} is not a date, a timestamp or a number", quote(time_name_),
                quote(cell_as_text(cell)));
  }

  RowSplitter splitter_;
  CategoryReader categories_;
  TimeReader times_;
  std::string time_name_;
  std::optional<size_t> user_;
  std::optional<size_t> item_;
  std::optional<size_t> time_;
  bool needs_user_ = true;
};

/// Returns an input with the same slots, for files that have events, histories or both.
pb::Input input_for_recommending(pb::Input input) {
  if (!input.has_user()) input.set_user("user");
  for (pb::Column& column : *input.mutable_columns()) {
    if (column.name() == input.item() || column.name() == input.history())
      column.set_added_later(true);
  }
  return input;
}

EventCells& open_cells(const pb::Input& input, const Origin& origin,
                       std::optional<EventCells>& cells) {
  try {
    if (!origin.description.empty())
      throw Error("converted records have no users or names\n  pass the files that they came from");
    if (!cells) cells.emplace(input, origin);
    return *cells;
  } catch (const Error& error) {
    throw Error("{}: {}", origin.path, error.what());
  }
}

void check_event(const Event& event, const RowParser& parser, EventUse use) {
  if (use == EventUse::kTrain) require_weight(event.record, parser.input().weight());
  const size_t items = event.record.ids_in(parser.schema().item_slot.value()).size();
  if (items > 1) throw Error("the row has {} items, and an event has one", items);
  if (items == 0 && use != EventUse::kRecommend) throw Error("the row has no item");
}

}  // namespace

void for_each_event(const Host& host, const pb::Input& given, const Paths& paths,
                    const EventReading& reading, const std::function<void(const Event&)>& visit) {
  const bool recommends = reading.use == EventUse::kRecommend;
  const pb::Input input = recommends ? input_for_recommending(given) : given;
  LineLocator locator(host.disk);
  Event event;
  uint64_t rows = 0;
  for (const pb::Task& file : whole_files(host, input, paths)) {
    TaskReader reader(host, input, file, recommends ? Labels::kIgnored : Labels::kRequired,
                      kInOrder);
    reader.parser().collect(reading.names);
    std::optional<EventCells> opened;
    while (const auto line = reader.next_record()) {
      if (++rows % 4096 == 0) InterruptionCheck::poll();
      EventCells& cells = open_cells(input, reader.origin(), opened);
      if (!recommends && !input.builds_history()) cells.let_rows_lack_users();
      try {
        reader.parser().parse(line->text, event.record);
        cells.read(line->text, rows, event);
        check_event(event, reader.parser(), reading.use);
      } catch (const Error& error) {
        pb::BadRow bad;
        bad.set_error(fmt::format("{}: {}", locator.locate(reader.origin(), *line), error.what()));
        bad.set_text(reader.parser().text_of(line->text));
        reading.on_bad_row(bad);
        continue;
      }
      visit(event);
    }
  }
}

}  // namespace troupe
