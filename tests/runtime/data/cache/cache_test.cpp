#include "runtime/data/cache/cache.hpp"

#include "runtime/data/cache/cached_reader.hpp"
#include "runtime/data/cache/task_key.hpp"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/split.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

void put_in(Cache& cache, const std::string& key, const std::string& value) {
  pb::CacheSet request;
  request.set_dataset("d");
  request.add_keys(key);
  request.add_values(value);
  cache.set(request);
}

struct CachedRows : FakeHost {
  CachedRows() {
    disk.files["rows"] = criteo_rows(300) + "a bad row\n" + criteo_rows(300, 2);
    input.set_format("criteo");
    task.set_path("rows");
    task.set_file_bytes(disk.files["rows"].size());
  }

  /// Reads the task's batches through the cache, and loses every `loss`-th request, or none if
  /// `loss` is 0. Sets `hit` to whether the reader counts the task as a cache hit.
  std::string through_cache(uint32_t loss, bool& hit) {
    CachedReader reader(host, input, task, cache_key(disk, input, task).value(), batching, {});
    std::string batches;
    for (uint32_t requests = 1;; hit = reader.is_hit()) {
      const CachedReader::Next next = reader.next();
      if (const auto* window = std::get_if<std::optional<Window>>(&next)) {
        if (!*window) return batches;
        batches += batches_of(**window);
      } else if (loss > 0 && requests++ % loss == 0) {
        reader.failed();
      } else if (const auto* get = std::get_if<pb::CacheGet>(&next)) {
        reader.answered(cache.get(*get));
      } else {
        cache.set(std::get<pb::CacheSet>(next));
        reader.answered({});
      }
    }
  }
  std::string from_file() {
    std::string batches;
    for (TaskReader reader(host, input, task, Labels::kRequired, batching);
         const auto window = reader.next();) {
      batches += batches_of(*window);
    }
    return batches;
  }
  std::string batches_of(const Window& window) {
    BatchMaker maker(disk, input, Labels::kRequired, BadRows::kList);
    std::string bytes;
    for (uint32_t i = 0; i < window.batches(); ++i)
      bytes += maker.make(window, i).SerializeAsString();
    return bytes;
  }

  Cache cache{disk, "cache", 1 << 24, 1, "the test"};
  Batching batching{16, 100, Random{5}};
  pb::Input input;
  pb::Task task;
};

}  // namespace

TEST_CASE_FIXTURE(FakeHost,
                  "a full cache gives the last value or none, and stays within its size") {
  constexpr uint64_t kCapacity = 20'000;
  std::map<std::string, std::string> last;
  Random random{3};
  pb::CacheCount request;
  request.set_dataset("d");
  for (int opening = 0; opening < 10; ++opening) {
    Cache cache(disk, "c", kCapacity, random.below(1000), "the test");
    for (int step = 0; step < 100; ++step) {
      const std::string key = std::to_string(random.below(200));
      last[key] = std::string(random.below(step == 0 ? 40'000 : 500), static_cast<char>(step));
      put_in(cache, key, last[key]);
      size_t bytes = 0;
      size_t keys = 0;
      for (const auto& [known, value] : last) {
        const Cache::Value found = cache.get("d", std::array{std::string_view(known)}, 0)[0];
        if (!found) continue;
        REQUIRE(*found == value);
        bytes += value.size();
        ++keys;
      }
      REQUIRE(bytes <= kCapacity);
      REQUIRE(cache.count(request).keys() == keys);
    }
    CHECK(cache.count(request).keys() > 20);
  }
}

TEST_CASE("a cache that is lost moves only its own keys") {
  const std::array<uint64_t, 4> ids{11, 12, 13, 14};
  std::array<int, 4> keys_per_cache{};
  for (int key = 0; key < 4000; ++key) {
    const auto among = [&](size_t count) {
      return cache_for(std::to_string(key), count, [&](size_t i) { return ids.at(i); });
    };
    ++keys_per_cache.at(among(4));
    if (among(4) != 3) REQUIRE(among(3) == among(4));
  }
  CHECK(std::ranges::min(keys_per_cache) > 900);
}

TEST_CASE_FIXTURE(CachedRows, "a task's batches are its file's whichever cache request is lost") {
  const std::string expected = from_file();
  REQUIRE_FALSE(expected.empty());
  bool hit = false;
  for (uint32_t loss = 1; loss < 7; ++loss) {
    CHECK(through_cache(loss, hit) == expected);
    CHECK(!hit);
  }
  CHECK(through_cache(0, hit) == expected);
  for (uint32_t loss = 1; loss < 7; ++loss) CHECK(through_cache(loss, hit) == expected);
  CHECK(through_cache(0, hit) == expected);
  CHECK(hit);
}

}  // namespace troupe::test
