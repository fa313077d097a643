#include "runtime/data/formats/word_coder.hpp"
#include "runtime/data/input/read_batches.hpp"
#include "runtime/job/text_format.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"

namespace troupe::test {
namespace {

using Ids = std::vector<uint64_t>;

Ids ids_of_text(const std::string& settings, const std::string& line) {
  pb::Input input;
  parse_text(R"(format: "fasttext" )" + settings, "input", input);
  Record record;
  RowParser(input, Labels::kIgnored).parse(line, record);
  return record.ids;
}

}  // namespace

TEST_CASE("words are put in lower case and split at punctuation in any script") {
  CHECK(ids_of_text("lowercase: true", "__label__X The ÉTÉ Привет, \xff") ==
        ids_of_text("", "the été привет, \xff"));
  CHECK(ids_of_text("split_punctuation: true", "Don't «go»…new_york\xc2\xa0$5") ==
        ids_of_text("", "Don ' t « go » … new_york $ 5"));
}

TEST_CASE("n-grams follow the words and depend on their order") {
  const Ids ids = ids_of_text("ngrams: 3", "a b c a b");
  CHECK(ids.size() == 5 + 4 + 3);
  CHECK(std::set(ids.begin(), ids.end()).size() == 3 + 3 + 3);
  CHECK(ids_of_text("ngrams: 2", "a b")[2] == mix(stable_hash("a")) + stable_hash("b"));
}

TEST_CASE("running text gives each word once however long its lines and its tasks are") {
  Random random{5};
  FakeHost fake;
  Ids expected;
  std::string& text = fake.disk.files["f"];
  for (int i = 0; i < 90'000; ++i) {
    const std::string word = i % 20'000 == 7 ? std::string(9000, 'x') : std::to_string(i);
    expected.push_back(stable_hash(word));
    text += word + (random.below(i < 45'000 ? 9 : 30'000) == 0 ? "\r\n" : " ");
  }
  pb::Job job;
  parse_text(R"(train: "f" input { format: "text" label_kind: NONE })", "job", job);
  for (const uint64_t bytes : {8193, 50'000, 1'000'000}) {
    job.set_task_bytes(bytes);
    Ids read;
    for_each_batch(fake.host, job.input(),
                   split_into_tasks(fake.host, job.input(), job.train(), TaskSize::of(job)),
                   Labels::kRequired, BadRows::kFail, [&](const pb::Batch& batch) {
                     read.insert(read.end(), batch.ids().begin(), batch.ids().end());
                     for (uint32_t begin = 0; const uint32_t end : batch.ends())
                       CHECK(end - std::exchange(begin, end) < 2000);
                   });
    CHECK(read == expected);
  }
}

}  // namespace troupe::test
