#include "runtime/data/events/prepare_events.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/events/history_writer.hpp"
#include "runtime/data/events/item_counter.hpp"
#include "runtime/data/formats/columns.hpp"

namespace troupe {
namespace {

void keep_items(const ItemCounter& counter, pb::Job& job) {
  pb::Items& items = *job.mutable_dictionary()->mutable_items() = counter.items();
  if (items.ids_size() >= 2) return;
  throw Error("{}: there must be at least two different items to choose from\n  check --item",
              job.train(0));
}

/// Lists the items of rows that have their own histories.
void list_items(const Host& host, pb::Job& job) {
  ItemCounter counter(job.input(), job.dictionary().items());
  Names names;
  // Training meets the bad rows again, and reports them.
  for_each_event(host, job.input(), job.train(),
                 {EventUse::kTrain, [](const pb::BadRow&) {}, &names},
                 [&](const Event& event) { counter.add(event); });
  const NameHasher id_of(job.input());
  const std::string prefix = job.input().item() + '=';
  for_each_name(names.text(), [&](std::string_view name) {
    if (name.starts_with(prefix)) counter.add_from_history(id_of(name), name.substr(prefix.size()));
  });
  keep_items(counter, job);
}

void sort_events(const Host& host, pb::Job& job, SortedEvents& events, BadRowLog& bad_rows) {
  const auto on_bad_row = skip_or_fail(job, bad_rows);
  if (!job.train().empty()) {
    ItemCounter counter(job.input(), job.dictionary().items());
    Names names(job.output().empty() ? 0 : job.max_name_bytes());
    names.add_all(job.dictionary().names());
    for_each_event(host, job.input(), job.train(), {EventUse::kTrain, on_bad_row, &names},
                   [&](const Event& event) {
                     counter.add(event);
                     events.add(event, EventPart::kTrain);
                   });
    keep_items(counter, job);
    job.mutable_dictionary()->set_names(names.text());
  }
  const auto add_all = [&](const Paths& paths, EventPart part) {
    for_each_event(host, job.input(), paths, {EventUse::kScore, on_bad_row},
                   [&](const Event& event) { events.add(event, part); });
  };
  add_all(job.past(), EventPart::kPast);
  add_all(job.valid(), EventPart::kValid);
  add_all(job.test(), EventPart::kTest);
}

/// Counts the events that follow an earlier one of their user, to notice a log without histories.
struct HistoryCounts {
  uint64_t users = 0;
  uint64_t events = 0;
  uint64_t tested = 0;
  uint64_t tested_without_history = 0;

  void add(const SortedEvents::Entry& event) {
    users += event.starts_user ? 1 : 0;
    ++events;
    if (event.part < EventPart::kValid) return;
    ++tested;
    tested_without_history += event.starts_user ? 1 : 0;
  }

  void report(const pb::Job& job) const {
    spdlog::info("{} events of {} users, and {} items to choose from", events, users,
                 job.dictionary().items().ids_size());
    if (2 * tested_without_history <= tested) return;
    spdlog::warn(
        "{} of the {} held-out events are the first of their user, so they have no history\n  {}",
        tested_without_history, tested,
        job.train().empty() ? "pass the users' earlier events with --past"
                            : "check that the users are written alike in all the files");
  }
};

}  // namespace

pb::Job prepare_events(const Host& host, pb::Job job, const std::string& folder,
                       BadRowLog& bad_rows) {
  if (!job.input().builds_history()) {
    if (!job.train().empty()) list_items(host, job);
    return job;
  }
  SortedEvents events(host, job.input(), SortedEvents::Users::kShuffled);
  sort_events(host, job, events, bad_rows);
  HistoryWriter writer(host.disk, job.input(), LossNeeds(job.graph()), folder);
  HistoryCounts counts;
  events.for_each([&](const SortedEvents::Entry& event) {
    counts.add(event);
    writer.add(event);
  });
  counts.report(job);
  const auto replace = [&](Paths& paths, EventPart part) {
    const std::optional<std::string> file = writer.finish(part);
    if (paths.empty()) return;
    if (!file) {
      throw Error("{}: {}", paths[0],
                  part == EventPart::kTrain
                      ? "no user has two events, so there is no next item to learn\n  check --user"
                      : "no records, only empty files or headers");
    }
    paths.Assign(&*file, &*file + 1);
  };
  replace(*job.mutable_train(), EventPart::kTrain);
  replace(*job.mutable_valid(), EventPart::kValid);
  replace(*job.mutable_test(), EventPart::kTest);
  // The files have been through the pipe command already.
  job.mutable_input()->clear_pipe();
  return job;
}

}  // namespace troupe
