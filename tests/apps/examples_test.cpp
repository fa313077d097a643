#include "runtime/data/codecs/recordio.hpp"
#include "runtime/host/posix_disk.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "a role of your own scores from shards that are being trained") {
  write("clicks", criteo_rows(3000));
  write("rows", criteo_rows(300, 2));
  output(R"(
    master 2; shard 0; shard 1; worker one
    start scorer live_scores node --role scorer $MASTER
    score() { live_scores score $HOST:7000 < "${1:-rows}"; }
    fails score 2> early
    CLICKS="$MASTER --model ctr-dnn --hidden 8 --format criteo --train clicks"
    start job troupe train $CLICKS --passes 100000
    await has_trained 100
    score > first
    has_moved() { score > latest && ! cmp -s latest first; }
    await has_moved
    troupe cancel $MASTER
    troupe train $CLICKS --output model
    score > last
    fails score feed 2> wrong
    troupe status $MASTER > status)");
  CHECK(read("early") == Has{"the shards hold no model"});
  CHECK(lines("cat first").size() == 300);
  CHECK(read("last") == printed("troupe predict model --data rows"));
  CHECK(read("wrong") == Has{"the text:2: "});
  CHECK(read("status") == Has{"scorer"});
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "the word count is exact though workers and the server are killed") {
  constexpr int kDocuments = 6000;
  PosixDisk disk;
  RecordIoWriter writer(disk.create(path("documents")), Compressor::kSnappy, 1000);
  for (int i = 0; i < kDocuments; ++i) writer.write(i % 3 == 0 ? "to be or not to be" : "be");
  writer.finish();
  output(R"(
    server() { start server troupe node --role master,shard --listen $HOST:7000 --state state; }
    counter() { start $1 word_count $HOST:7000 documents to be absent; }
    journal() { { cat state/kv-0/*.journal 2>/dev/null || true; } | wc -c; }
    has_grown() { (($(journal) > $1 + 5000)); }
    server
    for victim in a b c; do
      counter $victim; await has_grown $(journal); kill -9 ${!victim}
    done
    counter d; counter e; await has_grown $(journal)
    kill -9 $server; await is_gone $server; server
    wait $d; wait $e)");
  CHECK(read("c.out").empty());
  CHECK(read("d.out") == "to\t4000\nbe\t8000\nabsent\t0\n");
  CHECK(read("e.out") == read("d.out"));
}

TEST_CASE_FIXTURE(Workspace,
                  "a layer of your own trains to the same bits on threads and on processes") {
  write("train", criteo_rows(4000));
  const std::string job = R"( --model "$SOURCE/apps/examples/custom_layer.txtpb" --format criteo)"
                          " --train train --test train --mode sync --passes 2";
  const Json here = json("custom_layer train --output model" + job);
  CHECK(here["test"]["auc"] > 0.7);
  CHECK(json("custom_layer launch --shards 2" + job).at("model_digest") == here.at("model_digest"));
  CHECK(output("custom_layer export model --to tsv --table bent.slopes").size() > 100);
  CHECK(error("troupe eval model --data train") ==
        Has{R"(this program has no layer kind "prelu")"});
  CHECK(error("custom_layer train --set layer.bent.custom.kind=other" + job) ==
        Has{"choose one of prelu"});
}

TEST_CASE_FIXTURE(Workspace,
                  "other CMake projects build against an installed troupe, or its source") {
  write("train", criteo_rows(200));
  write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(mine CXX)
    if(FROM_SOURCE)
      add_subdirectory(${SOURCE} troupe)
    else()
      find_package(troupe 0.1 REQUIRED)
    endif()
    add_executable(mine ${SOURCE}/apps/examples/custom_layer.cpp)
    target_link_libraries(mine PRIVATE troupe::troupe))");
  output(R"(
    cmake --install "$BUILD" --prefix prefix
    sanitizers=$(grep -m1 -o -- '-fsanitize=[a-z,]*' "$BUILD/CMakeCache.txt" || true)
    cmake -G Ninja -B installed -DSOURCE="$SOURCE" -DCMAKE_PREFIX_PATH="$PWD/prefix" \
      -DCMAKE_EXE_LINKER_FLAGS="-fuse-ld=mold $sanitizers"
    cmake --build installed
    # The build from source is only configured, because it would compile all of troupe again.
    cmake -G Ninja -B source -DSOURCE="$SOURCE" -DFROM_SOURCE=ON
    ninja -C source -t commands mine > commands
    grep -q libtroupe_runtime.a commands)");
  CHECK(json(R"(installed/mine train --model "$SOURCE/apps/examples/custom_layer.txtpb")"
             " --format criteo --train train")["records_trained"] == 200);
}

}  // namespace troupe::test
