#include "runtime/storage/model_versions.hpp"

#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {
namespace {

using VersionList = std::vector<uint64_t>;

struct VersionedModel : FakeHost {
  /// Trains once more, and saves the next version. Version N has been trained N times.
  uint64_t save_version() {
    small.train(saved++, {7});
    const std::string folder = version_folder("out", saved);
    pb::SavedModel model;
    *model.mutable_job() = small.job;
    model.set_records_trained(saved);
    for (const pb::TableSpec& table : SmallStore::specs()) *model.add_tables() = table;
    for (uint32_t id = 0; id < small.job.partitions(); ++id)
      *model.add_partitions() = save_partition(disk, folder, small.store, PartitionId{id});
    commit_model(disk, folder, model);
    return saved;
  }
  bool publish_next() { return publish_version(disk, "out", save_version(), 2); }
  /// Loads the model in `folder`, and returns which version it is.
  uint64_t loaded(const std::string& folder = "out") {
    const pb::SavedModel model = read_model(disk, folder);
    load_weights(disk, folder, model);
    return model.records_trained();
  }

  SmallStore small{"adam", 2};
  uint32_t saved = 0;
};

}  // namespace

TEST_CASE_FIXTURE(VersionedModel, "publishing a version keeps only the last few") {
  disk.files["out/versions/0/unfinished"] = "x";
  for (int i = 0; i < 11; ++i) CHECK(publish_next());
  CHECK(loaded() == 11);
  CHECK(list_versions(disk, "out") == VersionList{10, 11});
  CHECK(disk.list("out/versions").size() == 2);
}

TEST_CASE_FIXTURE(VersionedModel, "a pinned version stays until it is released") {
  publish_next();
  publish_next();
  CHECK_FALSE(follows_only_saved(disk, "out"));
  CHECK(pin_version(disk, "out", std::nullopt) == 1);
  CHECK(follows_only_saved(disk, "out"));
  for (int i = 0; i < 3; ++i) CHECK_FALSE(publish_next());
  CHECK(loaded() == 1);
  CHECK(list_versions(disk, "out") == VersionList{1, 4, 5});
  CHECK(release_pin(disk, "out") == 5);
  CHECK(loaded() == 5);
  CHECK_FALSE(follows_only_saved(disk, "out"));
  CHECK(publish_next());
  CHECK(list_versions(disk, "out") == VersionList{5, 6});
}

TEST_CASE_FIXTURE(VersionedModel, "a version that is missing or damaged is not pinned") {
  const auto pinning = [&](std::optional<uint64_t> version) {
    return error_of([&] { pin_version(disk, "out", version); });
  };
  CHECK(pinning(1) == Has{"it has no versions"});
  publish_next();
  CHECK(pinning(std::nullopt) == Has{"no earlier one is kept"});
  publish_next();
  CHECK(pinning(7) == Has{"choose one of 1, 2"});
  const std::string first = version_folder("out", 1);
  ++disk.files.at(join_path(first, read_model(disk, first).partitions(0).file())).back();
  CHECK(pinning(1) == Has{"damaged"});
  CHECK_FALSE(pinned_version(disk, "out"));
  CHECK(loaded() == 2);
}

TEST_CASE_FIXTURE(VersionedModel, "publishing a version can fail at any step, and be repeated") {
  publish_next();
  publish_next();
  save_version();
  const auto before = disk.files;
  std::string error;
  for (size_t changes = 0; error != "no error"; ++changes) {
    REQUIRE(changes < 100);
    disk.files = before;
    disk.changes_left = changes;
    error = error_of([&] { publish_version(disk, "out", 3, 2); });
    disk.changes_left = SIZE_MAX;
    CHECK(loaded() >= 2);
    for (const uint64_t version : list_versions(disk, "out"))
      CHECK(loaded(version_folder("out", version)) == version);
    publish_version(disk, "out", 3, 2);
    CHECK(loaded() == 3);
    CHECK(disk.list("out/versions") == std::vector<std::string>{"2", "3"});
  }
}

}  // namespace troupe::test
