#include <spdlog/spdlog.h>

#include <future>

#include "runtime/clients/cache_loader.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

using namespace std::chrono_literals;
using Found = std::vector<CacheStore::Value>;

struct Caches : ClusterWorkspace {
  Caches() {
    spdlog::set_level(spdlog::level::off);
    for (int i = 0; i < 300; ++i)
      entries[keys.emplace_back(std::to_string(i))] = std::to_string(i * i);
  }

  std::string start(int node) {
    std::string address = fmt::format("{}:{}", own_loopback_host(), 7000 + node);
    nodes[node].emplace(*this, fmt::format("--role cache --listen {} --cache c{}", address, node));
    return address;
  }
  CacheOptions in_folder(const std::string& dataset) const {
    return {.dataset = dataset, .folder = path("folder")};
  }
  size_t found_in(CacheStore& store) const {
    const Found values = store.mget(keys);
    for (size_t i = 0; i < keys.size(); ++i)
      CHECK(values[i].value_or(entries.at(keys[i])) == entries.at(keys[i]));
    return static_cast<size_t>(std::ranges::count_if(values, &CacheStore::Value::has_value));
  }

  std::vector<std::string> keys;
  std::map<std::string, std::string> entries;
  std::map<int, std::optional<NodeProcess>> nodes;
};

}  // namespace

TEST_CASE_FIXTURE(Caches, "threads that share a store each get their own answers, short and long") {
  CacheStore store({"d", {start(0)}});
  for (int i = 0; i < 300; i += 7)
    entries[keys[i]] = std::string(100'000 + i, static_cast<char>(i));
  store.mset(entries);
  std::vector<std::future<bool>> readers;
  for (size_t first = 0; first < 4; ++first) {
    readers.push_back(std::async(std::launch::async, [&, first] {
      const std::vector<std::string> own(keys.begin() + static_cast<int>(first), keys.end());
      Found expected;
      for (const std::string& key : own) expected.emplace_back(entries.at(key));
      return std::ranges::all_of(std::array<int, 10>{},
                                 [&](int) { return store.mget(own) == expected; });
    }));
  }
  for (auto& reader : readers) CHECK(reader.get());
}

TEST_CASE_FIXTURE(Caches, "a store acts as a map for each dataset, in a folder and on nodes") {
  for (CacheOptions options : {in_folder("a"), CacheOptions{"a", {start(0), start(1)}}}) {
    CacheStore store(options);
    options.dataset = "a_1";
    CacheStore other(options);
    const std::string large(20 << 20, 'x');
    store.mset({{"1_2", "first"}, {"", std::string("\0\xff", 2)}, {"empty", ""}});
    store.mset({{"large", large}, {"larger", large + "y"}, {"largest", large + "yz"}});
    other.set("2", "other");
    store.set("1_2", "second");
    CHECK(store.mget({"1_2", "2", "empty", "", "1_2"}) ==
          Found{"second", std::nullopt, "", std::string("\0\xff", 2), "second"});
    CHECK((store.mget({"large", "larger", "largest"}) == Found{large, large + "y", large + "yz"}));
    CHECK(store.num_keys() == 6);
    CHECK(store.counts().hits == 7);
    CHECK(store.counts().misses == 1);
    store.clear();
    CHECK(store.num_keys() == 0);
    CHECK(!store.get("1_2"));
    CHECK(other.get("2") == "other");
    CHECK(store.status());
    CHECK(error_of([&] { store.set(std::string(5000, 'k'), ""); }) == Has{"up to 4 KiB"});
    store.shutdown();
    CHECK(eventually([&] { return !store.status(); }));
  }
  CHECK(error_of([] { CacheStore({}); }) == Has{"the name of its dataset"});
}

TEST_CASE_FIXTURE(Caches,
                  "a dead cache node is a counted miss, and is used again when it is back") {
  CacheStore store({"d", {start(0), start(1), start(2)}});
  store.mset(entries);
  CacheStore reordered({"d", {nodes[2]->address(), nodes[0]->address(), nodes[1]->address()}});
  CHECK(found_in(reordered) == 300);

  nodes[1].reset();
  const size_t left = found_in(store);
  CHECK((left > 150 && left < 250));
  CHECK(store.counts().failed_reads == 300 - left);
  store.mset(entries);
  CHECK(store.counts().failed_writes == 300 - left);
  CHECK(store.num_keys() == left);
  CHECK(!store.status());

  start(1);
  CHECK(eventually([&] { return store.status(); }));
  store.mset(entries);
  CHECK(found_in(store) == 300);
}

TEST_CASE_FIXTURE(Caches, "a cached dataset makes each sample once, also for a later program") {
  std::vector<int> loads(45);
  const auto load = [&](size_t index) {
    if (index == 44) throw Error("unreadable");
    ++loads.at(index);
    return std::string(index, 'x');
  };
  for (int program = 0; program < 2; ++program) {
    CachedDataset dataset(45, load, in_folder("samples"));
    CHECK(dataset.get_many({2, 0, 2}) == std::vector<std::string>{"xx", "", "xx"});
    for (size_t i = 0; i < 88; ++i) CHECK(dataset[i / 2].size() == i / 2);
    CHECK(error_of([&] { dataset[44]; }) == "unreadable");
    CHECK(error_of([&] { dataset[45]; }) == Has{"no sample 45"});
  }
  CHECK(std::ranges::count(loads, 1) == 44);
  CHECK(CacheLoader(in_folder("samples")).num_keys() == 44);
}

}  // namespace troupe::test
