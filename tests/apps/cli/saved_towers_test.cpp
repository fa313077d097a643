#include "apps/cli/jobs/saved_towers.hpp"

#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "runtime/base/hash.hpp"
#include "runtime/host/real_host.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/serving/model_kit.hpp"
#include "runtime/serving/models/model_watcher.hpp"
#include "runtime/storage/saved_model.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A model of 400 items, which is searched through an index as if they were many.
struct IndexedModel : Workspace {
  IndexedModel() {
    std::string events = "user,item\n";
    for (int user = 0; user < 400; ++user) {
      for (int step = 0; step < 5; ++step)
        events += fmt::format("u{},i{}\n", user, (user + step) % 400);
    }
    write("events.csv", events);
    train("--seed 1");
  }

  void train(const std::string& flags) const {
    output(
        "troupe train --model retrieval --user user --item item --train events.csv --passes 2 "
        "--threads 1 --output model " +
        flags);
  }

  /// Returns each user's best item.
  std::vector<std::string> best_items(size_t most_exact_items = 100) {
    const pb::SavedModel model = read_model(machine.disk, path("model"));
    const auto weights = load_weights(machine.disk, path("model"), model);
    pb::Job asked;
    asked.set_init_from(path("model"));
    asked.add_test(path("events.csv"));
    cli::SavedTowers towers(path("model"), model, *weights);
    std::vector<std::string> items;
    const auto totals =
        towers.recommend(machine.host, resolve_job(machine.host, asked), {1, 1, most_exact_items},
                         [&](const std::string& /*user*/, const Ranking& ranking) {
                           items.push_back(towers.name_of(ranking.at(0).item));
                         });
    CHECK(totals.is_exact == (most_exact_items >= 400));
    REQUIRE(items.size() == 400);
    return items;
  }

  std::vector<std::string> index_files() const {
    return lines("find model -name '.troupe-index-*' -type f");
  }

  RealHost machine;
};

TEST_CASE_FIXTURE(IndexedModel, "an index of items is built once, and kept in the model's folder") {
  const auto exact = best_items(400);
  CHECK(index_files().empty());
  CHECK(best_items() == exact);
  REQUIRE(index_files().size() == 1);
  const std::string file = path(index_files()[0]);
  output("touch -d 2001-01-01 " + file);
  const uint64_t written = machine.disk.info(file).value().changed;
  CHECK(best_items() == exact);
  CHECK(machine.disk.info(file).value().changed == written);
}

TEST_CASE_FIXTURE(IndexedModel, "a server reads the index of items that a model's folder keeps") {
  const auto builds_index = [&] {
    std::ostringstream log;
    const auto usual_logger = spdlog::default_logger();
    spdlog::set_default_logger(std::make_shared<spdlog::logger>(
        "test", std::make_shared<spdlog::sinks::ostream_sink_mt>(log)));
    const auto models = std::make_shared<ServedModels>(
        std::vector<ModelSource>{{"m", path("model")}}, version_preparer(1, 100));
    ModelWatcher(machine.host, models, models->sources()[0]).look();
    spdlog::set_default_logger(usual_logger);
    REQUIRE(models->current("m"));
    CHECK_FALSE(PreparedVersion::of(*models->current("m")).search.value().is_exact());
    return log.str().find("building an index") != std::string::npos;
  };
  CHECK(builds_index());
  CHECK(index_files().empty());
  best_items();
  CHECK_FALSE(builds_index());
}

TEST_CASE_FIXTURE(IndexedModel, "an index of items that is damaged is built again") {
  const auto before = best_items();
  const std::string file = index_files().at(0);
  const std::string bytes = read(file);
  write(file, bytes.substr(0, 200) + std::string(bytes.size() - 200, '\x7f'));
  CHECK(best_items() == before);
  CHECK(index_files() == std::vector{file});
  CHECK(stable_hash(read(file)) == stable_hash(bytes));
}

TEST_CASE_FIXTURE(IndexedModel, "an index of items is not used for another model") {
  best_items();
  const std::string file = index_files().at(0);
  const std::string bytes = read(file);
  train("--seed 2");
  CHECK(index_files().empty());
  write(file, bytes);
  CHECK(best_items() == best_items(400));
  REQUIRE(index_files().size() == 1);
  CHECK(index_files()[0] != file);
}

TEST_CASE_FIXTURE(IndexedModel, "an index of items that cannot be kept is still used") {
  // An older index that cannot be removed stops even root, as a folder's permissions would not.
  output("mkdir -p model/.troupe-index-0/inside");
  CHECK(best_items() == best_items(400));
  CHECK(index_files().empty());
}

}  // namespace
}  // namespace troupe::test
