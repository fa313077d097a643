#include "runtime/host/real_host.hpp"
#include "runtime/serving/models/model_watcher.hpp"
#include "runtime/storage/model_versions.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// The folder `model` has two versions, from two runs of a job that watches a folder.
struct TwoVersions : Workspace {
  TwoVersions() {
    output("mkdir in");
    first = train_on_next_file();
    second = train_on_next_file();
  }

  std::string train_on_next_file() {
    ++files;
    write(fmt::format("in/{}", files), criteo_rows(100, files));
    return json(
               "troupe train --model lr --format criteo --train in --watch --stop-when-idle 0.1 "
               "--state state --output model --threads 1 --set stream.settle_seconds=0.01 "
               "stream.first_records=100")
        .at("model_digest");
  }
  std::string published() const { return json("troupe inspect model").at("model_digest"); }

  uint32_t files = 0;
  std::string first;
  std::string second;
};

}  // namespace

TEST_CASE_FIXTURE(TwoVersions,
                  "rollback keeps an earlier version in place while training goes on") {
  CHECK(output("troupe rollback model --list") ==
        "version 1  100 records\nversion 2  200 records  current\n");
  CHECK(output("troupe rollback model") == Has{"model has version 1"});
  CHECK(published() == first);
  const std::string third = train_on_next_file();
  CHECK(published() == first);
  const Json pinned = json("troupe rollback model --to 2");
  CHECK(pinned.at("pinned") == 2);
  CHECK(pinned.at("versions").size() == 3);
  CHECK(published() == second);
  CHECK(json("troupe rollback model --release").at("pinned").is_null());
  CHECK(published() == third);
  CHECK(error("troupe rollback model --to 9") == Has{"choose one of 1, 2, 3"});
  CHECK(error("troupe rollback model --to 1 --release", 2) == Has{"only one of"});
  CHECK(error("troupe rollback in") == Has{"it has no versions"});
  CHECK(error("troupe rollback nowhere --list") == Has{"no saved model"});
}

TEST_CASE_FIXTURE(TwoVersions,
                  "a follower takes no checkpoint after a rollback, or behind a gate") {
  RealHost machine;
  const auto models =
      std::make_shared<ServedModels>(std::vector<ModelSource>{{"m", path("model"), path("state")}});
  ModelWatcher watcher(machine.host, models, models->sources()[0]);
  const auto served_after = [&](const std::string& script) {
    output(script);
    watcher.look();
    const auto version = models->current("m");
    return version ? version->name : "nothing";
  };
  const std::string newer_checkpoint = "touch -d '1 hour' state/published";
  CHECK(served_after(newer_checkpoint) == Has{"checkpoint-"});
  CHECK(served_after("troupe rollback model") == first);
  CHECK(served_after(newer_checkpoint) == first);
  CHECK(served_after("troupe rollback model --release") == Has{"checkpoint-"});
  gate_followers(machine.host.disk, path("model"), true);
  CHECK(served_after(newer_checkpoint) == second);
  gate_followers(machine.host.disk, path("model"), false);
  CHECK(served_after("true") == Has{"checkpoint-"});
}

TEST_CASE_FIXTURE(TwoVersions, "a job with fixed files lifts the pin and the gate of its output") {
  RealHost machine;
  output("troupe rollback model");
  gate_followers(machine.host.disk, path("model"), true);
  output("troupe train --model lr --format criteo --train in --output model");
  CHECK_FALSE(follows_only_saved(machine.host.disk, path("model")));
}

}  // namespace troupe::test
