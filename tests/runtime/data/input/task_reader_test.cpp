#include "runtime/data/input/task_reader.hpp"

#include <algorithm>

#include "runtime/data/input/read_batches.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

using Lines = std::vector<std::string>;

struct OneFile : FakeHost {
  pb::Job libsvm = job(R"(model: "lr" train: "data" input { format: "libsvm" })");

  Tasks tasks(uint64_t task_bytes = 1 << 30) {
    libsvm.set_task_bytes(task_bytes);
    return split_into_tasks(host, libsvm.input(), libsvm.train(), TaskSize::of(libsvm));
  }

  Lines read(const Tasks& all, Batching batching = kInOrder) {
    Lines lines;
    for (const pb::Task& task : all) {
      TaskReader reader(host, libsvm.input(), task, Labels::kRequired, batching);
      while (const auto window = reader.next()) {
        for (const Line& line : window->lines) lines.emplace_back(line.text);
      }
    }
    return lines;
  }
};

}  // namespace

TEST_CASE_FIXTURE(OneFile, "tasks of any size hold each line of a file once") {
  disk.files["data"] = "1 1:1\n\n0 22:1 333:1\n1\n\n\n0 4444:1 55555:1 666666:1\n1 7:1";
  const Lines expected{"1 1:1", "0 22:1 333:1", "1", "0 4444:1 55555:1 666666:1", "1 7:1"};
  for (uint64_t bytes = 1; bytes < 70; ++bytes) REQUIRE(read(tasks(bytes)) == expected);
  CHECK(tasks(20).size() == 3);
}

TEST_CASE_FIXTURE(OneFile, "a compressed file is one task however large") {
  disk.files["data"] = gzip(libsvm_rows(500));
  CHECK(tasks(100).size() == 1);
  CHECK(read(tasks(100)).size() == 500);
}

TEST_CASE_FIXTURE(OneFile, "a shuffle follows from its seed and loses nothing") {
  disk.files["data"] = libsvm_rows(1000);
  const Lines shuffled = read(tasks(), {7, 100, Random{1}});
  CHECK(shuffled == read(tasks(), {7, 100, Random{1}}));
  CHECK(shuffled != read(tasks(), {7, 100, Random{2}}));
  CHECK(shuffled != read(tasks()));
  CHECK(std::ranges::is_permutation(shuffled, read(tasks())));
}

TEST_CASE_FIXTURE(OneFile, "a bad row in a later task is named by its line in the file") {
  disk.files["data"] = libsvm_rows(700) + "\n1 x\n" + libsvm_rows(300);
  for (const uint64_t bytes : {100, 999, 5000, 1 << 20}) {
    CHECK(error_of([&] {
            for_each_batch(host, libsvm.input(), tasks(bytes), Labels::kRequired, BadRows::kFail,
                           [](const pb::Batch&) {});
          }) == Has{"data:702: "});
  }
}

TEST_CASE_FIXTURE(OneFile, "a long line is read whole up to the limit") {
  disk.files["data"] = "1\n" + std::string(1'000'000, '7') + "\n0\n";
  CHECK(read(tasks()) == Lines{"1", std::string(1'000'000, '7'), "0"});
  disk.files["data"] = std::string(LineReader::kMaxLineBytes + 1, '7');
  CHECK(error_of([&] { tasks(); }) == Has{"data: a line is longer than 64 MiB"});
}

TEST_CASE_FIXTURE(OneFile, "a file that changes during the job is refused") {
  disk.files["data"] = libsvm_rows(10);
  const Tasks planned = tasks();
  disk.files["data"] += "1 1:1\n";
  CHECK(error_of([&] { read(planned); }) == Has{"when the job started"});
}

}  // namespace troupe::test
