#include "runtime/storage/saved_model.hpp"

#include <cmath>
#include <numeric>

#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/pinned_model.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {
namespace {

struct Saving : FakeHost {
  Saving() { trained.train(0, {1, 2, 3, 3, UINT64_MAX}); }

  pb::SavedModel write_partitions(SmallStore& small, const std::string& folder) {
    pb::SavedModel model;
    *model.mutable_job() = small.job;
    for (const pb::TableSpec& table : SmallStore::specs()) *model.add_tables() = table;
    for (uint32_t id = 0; id < small.job.partitions(); ++id) {
      *model.add_partitions() = save_partition(disk, folder, small.store, PartitionId{id});
    }
    return model;
  }

  /// Saves the model and returns its digest. If `folder` is empty, nothing is written.
  std::string save(SmallStore& small, const std::string& folder = "model") {
    const pb::SavedModel model = write_partitions(small, folder);
    if (!folder.empty()) commit_model(disk, folder, model);
    return model_digest(model);
  }

  void load(SmallStore& small) {
    load_parameters(disk, "model", read_model(disk, "model"), small.store);
  }

  std::string digest_through(Disk& view) {
    SmallStore loaded("adam");
    load_parameters(view, "model", read_model(view, "model"), loaded.store);
    return save(loaded, "");
  }
  std::string digest_on_disk() { return digest_through(disk); }

  SmallStore trained{"adam", 3};
};

}  // namespace

TEST_CASE_FIXTURE(Saving, "a model trains on with other partitions as if it had not stopped") {
  save(trained);
  SmallStore loaded("adam", 2);
  load(loaded);
  for (SmallStore* small : {&trained, &loaded}) small->train(1, {3, 4}, -0.3F);
  CHECK(save(loaded, "") == save(trained, ""));
  CHECK(loaded.counts() == trained.counts());
}

TEST_CASE_FIXTURE(Saving, "rows and dense weights each follow their own optimiser, across a save") {
  for (const auto& names : {std::pair{"sgd", "adam"}, {"adam", "adagrad"}, {"ftrl", "sgd"}}) {
    SmallStore rows(names.first);
    SmallStore dense(names.second);
    pb::Job job = rows.job;
    *job.mutable_dense_optimizer() = dense.job.optimizer();
    SmallStore both(job, nullptr);
    for (SmallStore* small : {&rows, &dense, &both}) small->train(0, {3});
    save(both);
    CHECK(format_version_of(read_model(disk, "model")) == 3);
    SmallStore loaded(job, nullptr);
    load(loaded);
    for (SmallStore* small : {&rows, &dense, &loaded}) small->train(1, {3}, -0.3F);
    CHECK(loaded.weight(3) == rows.weight(3));
    CHECK(loaded.last_dense_weight() == dense.last_dense_weight());
  }
}

TEST_CASE_FIXTURE(Saving, "a new dense optimiser starts afresh, and the rows keep their state") {
  SmallStore before("adagrad");
  before.train(0, {3});
  save(before);
  pb::Job job = before.job;
  *job.mutable_dense_optimizer() = trained.job.optimizer();
  SmallStore loaded(job, nullptr);
  load(loaded);
  const float start = loaded.last_dense_weight();
  for (SmallStore* small : {&before, &loaded}) small->train(1, {3}, 0.3F);
  CHECK(loaded.weight(3) == before.weight(3));
  // Adam's first step is as long as its learning rate.
  CHECK(loaded.last_dense_weight() == doctest::Approx(start - 1));
}

TEST_CASE_FIXTURE(Saving, "weights that move in a grown table take their optimiser state along") {
  save(trained);
  TableSpecs specs = SmallStore::specs();
  for (pb::TableSpec& table : specs) table.set_width(3);
  const size_t rows = specs[1].rows();
  specs[1].set_rows(specs[1].rows() + 1);
  Places below_a_new_row{std::vector<size_t>(rows), rows + 1};
  std::iota(below_a_new_row.of_old.begin(), below_a_new_row.of_old.end(), 1);
  const Places around_a_gap{{0, 2}, 3};
  ParameterStore grown(specs, StoreSettings::of(trained.job));
  load_parameters(disk, "model", read_model(disk, "model"), grown,
                  {{"sparse", {{}, around_a_gap}}, {"dense", {below_a_new_row, around_a_gap}}});

  const Exchange old = trained.pull({3});
  Exchange now = old;
  grown.pull(now, Unseen::kZeros);
  for (size_t plane = 0; plane < 3; ++plane) {
    const auto check_row = [](const float* is, const float* was) {
      REQUIRE(std::vector(is, is + 3) == std::vector<float>{was[0], 0, was[1]});
    };
    check_row(now[0].rows[0] + 3 * plane, old[0].rows[0] + 2 * plane);
    const float* is = now[1].matrix + plane * grown.tables().all[1].matrix.plane_stride;
    const float* was = old[1].matrix + plane * trained.store.tables().all[1].matrix.plane_stride;
    CHECK(std::vector(is, is + 3) == std::vector<float>(3));
    for (size_t row = 0; row < rows; ++row) check_row(is + 3 * (row + 1), was + 2 * row);
  }
}

TEST_CASE_FIXTURE(Saving, "another optimiser gets the weights and no state") {
  save(trained);
  SmallStore loaded("adagrad");
  load(loaded);
  loaded.train(0, {3}, 0.01F);
  CHECK(loaded.weight(3) == doctest::Approx(trained.weight(3) - 1).epsilon(1e-3));
}

TEST_CASE_FIXTURE(Saving, "a save that fails at any step leaves the old model or the new one") {
  const std::string old_digest = save(trained);
  const auto old_files = disk.files;
  trained.train(1, {3, 4});
  const std::string new_digest = save(trained, "");
  REQUIRE(new_digest != old_digest);

  std::string outcome;
  for (size_t changes = 0; outcome != "no error"; ++changes) {
    disk.files = old_files;
    disk.changes_left = changes;
    outcome = error_of([&] { save(trained); });
    const bool committed = disk.files["model/__model__"] != old_files.at("model/__model__");
    REQUIRE(digest_on_disk() == (committed ? new_digest : old_digest));
  }
  CHECK(digest_on_disk() == new_digest);
  CHECK(disk.files.size() == old_files.size());
}

TEST_CASE_FIXTURE(Saving, "saving leaves a folder's other files alone") {
  disk.files["model/notes.txt"] = "mine";
  save(trained);
  CHECK(disk.files["model/notes.txt"] == "mine");
}

TEST_CASE_FIXTURE(Saving, "damage anywhere in a model is found and the file is named") {
  save(trained);
  REQUIRE(disk.files.size() > 1);
  for (auto& [path, bytes] : disk.files) {
    const std::string whole = bytes;
    for (size_t at = 0; at < whole.size(); at += 1 + at / 8) {
      bytes[at] ^= 0x10;
      REQUIRE(error_of([&] { digest_on_disk(); }) == Has{path});
      bytes = whole.substr(0, at);
      REQUIRE(error_of([&] { digest_on_disk(); }) == Has{path});
      bytes = whole;
    }
  }
}

TEST_CASE_FIXTURE(Saving, "a model of a later format is refused") {
  save(trained);
  disk.files["model/__model__"][12] = 5;
  CHECK(error_of([&] { digest_on_disk(); }) == Has{"format version 5"});
}

TEST_CASE_FIXTURE(Saving, "weights that are not finite are never saved") {
  const std::string good = save(trained);
  trained.train(1, {3}, INFINITY);
  CHECK(error_of([&] { save(trained); }) == Has{"NaN or infinite weights"});
  CHECK(digest_on_disk() == good);
}

TEST_CASE_FIXTURE(Saving, "a pinned model is read whole although a save has replaced it") {
  const std::string old_digest = save(trained);
  PinnedModel pinned(disk, "model");
  trained.train(1, {3, 4});
  const std::string new_digest = save(trained);
  REQUIRE(new_digest != old_digest);
  CHECK(digest_through(pinned) == old_digest);
  CHECK(digest_on_disk() == new_digest);
}

TEST_CASE_FIXTURE(Saving, "a model that is saved through a pin takes the pinned one's place") {
  save(trained);
  PinnedModel pinned(disk, "model");
  trained.train(1, {3, 4});
  const pb::SavedModel model = write_partitions(trained, "model");
  commit_model(pinned, "model", model);
  CHECK(digest_through(pinned) == model_digest(model));
}

TEST_CASE_FIXTURE(Saving, "a pin names a file that the model has lost") {
  save(trained);
  const std::string lost = "model/" + read_model(disk, "model").partitions(1).file();
  disk.files.erase(lost);
  PinnedModel pinned(disk, "model");
  CHECK(error_of([&] { digest_through(pinned); }) == Has{lost});
}

TEST_CASE_FIXTURE(Saving, "claiming a folder removes what an unfinished save left in it") {
  save(trained);
  disk.files["model/notes.txt"] = "mine";
  const auto whole = disk.files;
  trained.train(1, {3, 4});
  write_partitions(trained, "model");
  disk.files["model/__model__.draft"] = "troupe mo";
  claim_folder(disk, "model");
  CHECK(disk.files == whole);
}

TEST_CASE_FIXTURE(Saving, "claiming a folder keeps the rows of a model that cannot be read") {
  save(trained);
  disk.files["model/__model__"][12] = 3;
  const auto before = disk.files;
  claim_folder(disk, "model");
  CHECK(disk.files == before);
}

}  // namespace troupe::test
