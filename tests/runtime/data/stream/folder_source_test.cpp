#include "runtime/data/stream/folder_source.hpp"

#include <absl/strings/str_join.h>

#include "runtime/host/real_host.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

constexpr RoundLimit kWholeBacklog{1000, UINT64_MAX, 1};
constexpr const char* kSvmRow = "1 3:1\n";

std::string paths_taken(const StreamNews& news) {
  return absl::StrJoin(news.tasks, " ",
                       [](std::string* text, const pb::Task& task) { *text += task.path(); });
}

pb::StreamRound round_with(const StreamNews& news) {
  pb::StreamRound round;
  *round.mutable_tasks() = news.tasks;
  return round;
}

/// A source that watches the folder `in`, and the marks that a master would have in its ledger.
struct WatchedInbox : FakeHost {
  WatchedInbox() {
    disk.files["in/.keep"] = "";
    settings.add_train("in");
    settings.mutable_input()->set_format("libsvm");
  }

  StreamNews poll(RoundLimit limit = kWholeBacklog) {
    if (!source) {
      std::vector<pb::StreamMark> marks;
      marks.reserve(ledger.size());
      for (const auto& entry : ledger) marks.push_back(entry.second);
      source = make_stream_source(host, settings, state, marks);
    }
    StreamNews news = source->poll(limit);
    for (const pb::StreamMark& mark : news.marks) ledger[mark.name()] = mark;
    for (const std::string& name : news.forgotten) ledger.erase(name);
    return news;
  }
  /// Looks, waits for as long as a file takes to settle, and then takes a round.
  StreamNews settled(RoundLimit limit = kWholeBacklog) {
    poll({});
    clock.advance(std::chrono::seconds(1));
    return poll(limit);
  }
  void arrive(std::initializer_list<const char*> paths) {
    for (const char* path : paths) disk.files[path] = kSvmRow;
  }

  pb::Job settings;
  std::string state = "state";
  std::map<std::string, pb::StreamMark> ledger;
  std::unique_ptr<StreamSource> source;
};

}  // namespace

TEST_CASE_FIXTURE(WatchedInbox, "a watched file is taken once it has stopped growing, and once") {
  CHECK(poll().waiting_files == 0);
  const Time arrived = clock.now();
  for (int row = 0; row < 3; ++row) {
    disk.files["in/a"] += kSvmRow;
    const StreamNews growing = poll();
    CHECK(growing.tasks.empty());
    CHECK(growing.waiting_bytes == disk.files["in/a"].size());
    clock.advance(std::chrono::milliseconds(900));
  }
  CHECK(poll().tasks.empty());
  const StreamNews news = settled();
  REQUIRE(paths_taken(news) == "in/a");
  CHECK(news.tasks[0].file_bytes() == 18);
  CHECK(news.oldest_taken == arrived);
  CHECK(news.waiting_files == 0);
  CHECK(settled().tasks.empty());
  source.reset();
  CHECK(settled().tasks.empty());
}

TEST_CASE_FIXTURE(WatchedInbox, "watched files are taken as they came, up to the round's limit") {
  arrive({"in/y", "in/x"});
  settled({});
  arrive({"in/b", "in/a", "in/c", "in/d"});
  const StreamNews first = settled({3, UINT64_MAX, 1});
  CHECK(paths_taken(first) == "in/x in/y in/a");
  CHECK(first.waiting_files == 3);
  CHECK(paths_taken(poll({100, 1, 2})) == "in/b in/c");
  CHECK(paths_taken(poll({100, 0, 0})) == "in/d");
}

TEST_CASE_FIXTURE(WatchedInbox, "all tasks of a watched file are in one round") {
  settings.set_task_bytes(6);
  disk.files["in/a"] = "1 3:1\n0 4:1\n1 5:1\n";
  arrive({"in/b"});
  CHECK(paths_taken(settled({2, UINT64_MAX, 1})) == "in/a in/a in/a");
}

TEST_CASE_FIXTURE(WatchedInbox, "a watch leaves out what is unfinished, empty or the job's own") {
  settings.set_output("in/out");
  state = "./in/state/";
  arrive({"in/a.tmp", "in/a.part", "in/_SUCCESS", "in/.hidden", "in/out/history.csv",
          "in/state/trained.txt", "in/old/__model__", "in/old/history.csv", "in/outer/a"});
  disk.files["in/empty"] = "";
  const StreamNews news = settled();
  CHECK(paths_taken(news) == "in/outer/a");
  CHECK(news.waiting_files == 0);
  arrive({"in/empty"});
  CHECK(paths_taken(settled()) == "in/empty");
}

TEST_CASE_FIXTURE(WatchedInbox, "a watched glob may match nothing yet") {
  settings.set_train(0, "in/*.svm");
  CHECK(settled().tasks.empty());
  arrive({"in/a.svm", "in/a.txt"});
  CHECK(paths_taken(settled()) == "in/a.svm");
}

TEST_CASE_FIXTURE(WatchedInbox, "a watched file that changes is reported once and not taken") {
  arrive({"in/a"});
  settled();
  disk.files["in/a"] += kSvmRow;
  CHECK(poll().changed_files == 1);
  source.reset();
  disk.files["in/a"] += kSvmRow;
  CHECK(poll().changed_files == 0);
  CHECK(settled().tasks.empty());
}

TEST_CASE_FIXTURE(WatchedInbox, "a watched name that returns is new only with other content") {
  arrive({"in/same", "in/other", "in/gone"});
  settled();
  disk.files = {{"in/.keep", ""}};
  poll();
  arrive({"in/same"});
  disk.files["in/other"] = "0 44:1\n";
  CHECK(paths_taken(settled()) == "in/other");
  CHECK(ledger.size() == 3);
  clock.advance(std::chrono::seconds(60));
  CHECK(poll().forgotten == std::vector<std::string>{"in/gone"});
}

TEST_CASE_FIXTURE(WatchedInbox, "a watched folder that is gone fails a poll, and keeps its marks") {
  arrive({"in/a"});
  settled();
  disk.files.clear();
  for (int minute = 0; minute < 3; ++minute) {
    CHECK(error_of([&] { poll(); }) == Has{"in: no such folder"});
    clock.advance(std::chrono::minutes(1));
  }
  arrive({"in/a"});
  CHECK(settled().tasks.empty());
}

TEST_CASE_FIXTURE(WatchedInbox, "only watched files that were trained whole are safe to delete") {
  bool deletes = false;
  SUBCASE("by the user") {}
  SUBCASE("by the job") { deletes = true; }
  settings.mutable_stream()->set_delete_trained(deletes);
  arrive({"in/a", "in/changed", "in/skipped"});
  pb::StreamRound round = round_with(settled());
  round.add_skipped(2);
  disk.files["in/changed"] += kSvmRow;
  disk.files["state/trained.txt"] = "in/old\nin/cut-sho";
  source->release(round);
  CHECK(disk.files["state/trained.txt"] == "in/old\nin/a\n");
  CHECK(disk.files.contains("in/a") != deletes);
  CHECK(disk.files.contains("in/changed"));
  CHECK(disk.files.contains("in/skipped"));
  poll();
  CHECK(ledger.contains("in/a") != deletes);
}

TEST_CASE_FIXTURE(WatchedInbox, "a repeated release spares a new watched file of the same name") {
  settings.mutable_stream()->set_delete_trained(true);
  arrive({"in/a"});
  const pb::StreamRound round = round_with(settled());
  source->release(round);
  disk.files["in/a"] = "0 44:1\n";
  CHECK(paths_taken(settled()) == "in/a");
  source->release(round);
  CHECK(disk.files.contains("in/a"));
  CHECK(disk.files["state/trained.txt"] == "in/a\n");
}

TEST_CASE_FIXTURE(WatchedInbox, "the list of watched files that are trained has a bound") {
  disk.files["state/trained.txt"] = std::string(1 << 20, '\n');
  arrive({"in/a"});
  const pb::StreamRound round = round_with(settled());
  source->release(round);
  CHECK(disk.files["state/trained.txt"] == "in/a\n");
  CHECK(disk.files["state/trained.1.txt"].size() == 1 << 20);
}

TEST_CASE_FIXTURE(WatchedInbox, "a watched spool is taken at once, and ends with its marker") {
  settings.set_train(0, "state/spool");
  settings.mutable_stream()->set_spooled(true);
  arrive({"state/spool/1"});
  const StreamNews first = poll();
  CHECK(paths_taken(first) == "state/spool/1");
  CHECK_FALSE(poll().ended);
  arrive({"state/spool/2", "state/spool/_END"});
  CHECK_FALSE(poll({}).ended);
  CHECK_FALSE(poll().ended);
  CHECK(poll().ended);
  source->release(round_with(first));
  CHECK(disk.list("state/spool") == std::vector<std::string>{"2", "_END"});
}

TEST_CASE_FIXTURE(Workspace, "a watched remote folder is listed at most every two seconds") {
  RealHost machine;
  ManualClock clock;
  pb::Job job;
  job.add_train("store://in");
  job.mutable_input()->mutable_storage()->set_list_command("cat " + path("listing"));
  const auto source =
      make_stream_source({machine.host.disk, machine.host.shell, clock}, job, "", {});
  const auto after_listing = [&](const std::string& listing) {
    write("listing", listing);
    clock.advance(std::chrono::seconds(1));
    return source->poll(kWholeBacklog);
  };
  CHECK(after_listing("").tasks.empty());
  const std::string listing =
      "6\tnoon\tstore://in/b\n0\tnoon\tstore://in/empty\n6\tnoon\tstore://in/c.tmp\n";
  CHECK(after_listing(listing).tasks.empty());
  const StreamNews news = after_listing(listing);
  REQUIRE(paths_taken(news) == "store://in/b");
  CHECK(news.tasks[0].remote());
  after_listing("");
  const StreamNews later = after_listing("6\tnight\tstore://in/b\nstore://in/a\n");
  CHECK(paths_taken(later) == "store://in/a");
  CHECK(later.changed_files == 1);
}

}  // namespace troupe::test
