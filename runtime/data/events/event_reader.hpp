#pragma once

// This folder turns a log of events, in which each row says that a user had an item, into what a
// model that recommends items needs: records with the user's history, and the list of all items.
// The results depend only on the files. Events are sorted on disk, so a log may be of any size.

#include <functional>

#include "runtime/data/formats/format.hpp"
#include "runtime/data/input/split.hpp"

namespace troupe {

/// One row of a table whose input has an item column. It is valid until the next row is read.
struct Event {
  /// The parsed row, before its numbers are standardised.
  Record record;
  /// The user in a spelling that is the same in all of the user's rows. In a file that has
  /// histories and no users, it stands for the row.
  std::string user;
  /// The user and the item as the file has them.
  std::string user_name;
  std::string_view item_name;
  /// The row's time, or 0 if the input has no time column.
  double time = 0;
};

/// Why events are read, which decides what a row must have.
enum class EventUse { kTrain, kScore, kRecommend };

struct EventReading {
  EventUse use;
  /// Is called for each row that cannot be read, and may throw.
  std::function<void(const pb::BadRow&)> on_bad_row;
  /// Where to collect the names of the categories. It may be null.
  Names* names = nullptr;
};

/// Visits the events of the files at `paths`, in the order of their rows.
void for_each_event(const Host& host, const pb::Input& input, const Paths& paths,
                    const EventReading& reading, const std::function<void(const Event&)>& visit);

}  // namespace troupe
