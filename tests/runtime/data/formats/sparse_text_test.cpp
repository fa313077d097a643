// These tests cover the ways in which other programs write Vowpal Wabbit, libsvm, fastText and
// slots files.

#include <fmt/format.h>

#include "runtime/data/formats/format_hint.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "tests/fixtures/rows.hpp"

namespace troupe::test {
namespace {

struct SparseText : Rows {
  /// Sets `input` to what a new model with these input settings infers from `text`.
  void learn(const std::string& model, const std::string& settings, const std::string& text) {
    disk.files["part"] = text;
    const pb::Job whole =
        job(fmt::format(R"(model: "{}" train: "part" input {{ {} }})", model, settings));
    input = scanned_input(host, whole, whole_files(disk, whole.train()));
  }
  std::string classes() const { return fmt::to_string(fmt::join(input.classes(), " ")); }
  std::vector<uint64_t> ids(const std::string& text) {
    const pb::Batch made = batch(text);
    return {made.ids().begin(), made.ids().end()};
  }
};

/// Returns the name of the format that a message may suggest for `rows`, or "none".
std::string hint_for(std::initializer_list<std::string_view> rows) {
  std::vector<Line> lines;
  for (const std::string_view row : rows) lines.push_back({row});
  const Format* format = format_of_rows(lines);
  return std::string(format != nullptr ? format->name : "none");
}

}  // namespace

TEST_CASE_FIXTURE(SparseText, "vw labels may be names") {
  const std::string text = "verb | runs\nnoun 2 | cat\n";
  for (const char* model : {"bow", "lr"}) {
    learn(model, R"(format: "vw")", text);
    CHECK(classes() == "noun verb");
    CHECK(parsed(text) == Has{"labels: [1, 0] importances: [1, 2]"});
  }
  CHECK(error("2:0.5 | a\n") == Has{"has a cost or an action"});
  CHECK(error("nan | a\n") == Has{R"(the label "nan" is not a finite number)"});
}

TEST_CASE_FIXTURE(SparseText, "a libsvm or vw row may have several labels") {
  for (const auto& [format, text] : {std::pair{"libsvm", "1,2 3:1\n2.0,+3 4:1\n1 5:1\n"},
                                     std::pair{"vw", "1,2 | a\n2.0,+3 | b\n1 | c\n"}}) {
    const std::string settings = fmt::format(R"(format: "{}")", format);
    for (const char* model : {"bow", "lr"}) {
      learn(model, settings, text);
      CHECK(classes() == "1 2 3");
      CHECK(parsed(text) == Has{"labels: [0, 1, 0]"});
      CHECK(parsed(text) == Has{"more_labels: [0, 1, 1, 2]"});
    }
    const std::string features = format == std::string("vw") ? " | a\n" : " 3:1\n";
    CHECK(error("1,,2" + features) == Has{R"(part:1: the list of labels "1,,2")"});
    CHECK(error("1,2,3\n") == Has{"part:1: "});
    use(settings);
    CHECK(error("0,1" + features) == Has{"pass --objective multiclass"});
    use(settings + " label_kind: NUMBER");
    CHECK(error("1,5" + features) == Has{"is a list, but the model predicts a number"});
  }
}

TEST_CASE_FIXTURE(SparseText, "the value of a vw feature may be text, but not a broken number") {
  use(R"(format: "vw")");
  const std::string text = "1 |a:2 city:paris day:2024-01-05 city:3\n";
  const uint64_t seed = stable_hash("a");
  CHECK(ids(text) == std::vector{stable_hash("city:paris", seed),
                                 stable_hash("day:2024-01-05", seed), stable_hash("city", seed)});
  CHECK(parsed(text) == Has{"weights: [2, 2, 6]"});
  for (const char* features : {"a x:1,5", "a x:", "a x:-inf", "a x:1e99", "a:big x"})
    CHECK(error(fmt::format("1 |{}\n", features)) == Has{"is not a finite number"});
}

TEST_CASE_FIXTURE(SparseText, "one letter ignores vw namespaces by their initial in a new model") {
  const std::string text = "1 |user a |u b |item c | d\n0 |item c\n";
  const auto id = [](const char* space, const char* name) {
    return stable_hash(name, stable_hash(space));
  };
  learn("lr", R"(format: "vw" ignore: ["u", " "])", text);
  CHECK(ids(text) == std::vector{id("item", "c"), id("item", "c")});
  learn("lr", R"(format: "vw" ignore: "item")", text);
  CHECK_FALSE(input.has_ignore_by_initial());
  // This is the input of a model that was saved before a letter had that meaning.
  use(R"(format: "vw" ignore: "u")");
  CHECK(ids("1 |user a |u b\n") == std::vector{id("user", "a")});
}

TEST_CASE_FIXTURE(SparseText, "fastText's labels may have another prefix") {
  const std::string text = "@b good film\nbad __label__x @a @c\n";
  learn("bow", R"(format: "fasttext" label_prefix: "@" split_punctuation: false)", text);
  CHECK(classes() == "@a @b @c");
  CHECK(parsed(text) == Has{"ends: [2, 4] labels: [1, 0]"});
  CHECK(parsed(text) == Has{"more_labels: [1, 2]"});
  use(R"(format: "fasttext")");
  CHECK(error("__class__a good film\n") == Has{"pass --label-prefix"});
  use(R"(format: "fasttext" label_prefix: "")");
  CHECK(error(text) == Has{"--label-prefix must be the start of a word"});
}

TEST_CASE_FIXTURE(SparseText, "a negative id in a slot is the id with the same 64 bits") {
  const std::string text = "click:1 u:-1 u:-9223372036854775808\nclick:0 u:7\n";
  learn("lr", R"(format: "slots")", text);
  CHECK(ids(text) == std::vector<uint64_t>{UINT64_MAX, uint64_t{1} << 63, 7});
  CHECK(error("click:1 u:-9223372036854775809\n") ==
        Has{"not a whole number that fits in 64 bits"});
}

TEST_CASE_FIXTURE(SparseText, "a slot of text is named in the error, and can be ignored") {
  for (const char* key : {"ab12", "5e3f"}) {
    const std::string text = fmt::format("log_key:{0} click:1 u:5\nlog_key:{0} click:0 u:7\n", key);
    CHECK(error_of([&] {
            learn("lr", R"(format: "slots")", text);
            batch(text);
          }) == Has{"pass --ignore log_key"});
    learn("lr", R"(format: "slots" ignore: "log_key")", text);
    CHECK(parsed(text) == "records: 2 ids: [5, 7] ends: [1, 2] labels: [1, 0]");
  }
}

TEST_CASE("a format is suggested only for rows that parse in it") {
  CHECK(hint_for({"2 7 9 1 0", "1 7 1 1"}) == "multislot");
  CHECK(hint_for({"196 242 3"}) == "none");
  CHECK(hint_for({"2 7 9 1 0", "5 7 1 1"}) == "none");
  CHECK(hint_for({"1,2 3:1", "0", "1 4:1"}) == "libsvm");
  CHECK(hint_for({"one 3:1"}) == "none");
  CHECK(hint_for({"1 3:1", "1 3:x"}) == "none");
  CHECK(hint_for({"1,2 | a", "noun | b"}) == "vw");
  CHECK(hint_for({"1 0:1:1 2:3:1"}) == "libffm");
  CHECK(hint_for({"1 x 2:3:1"}) == "none");
  CHECK(hint_for({"key:ab click:1 u:5"}) == "slots");
  CHECK(hint_for({"a,b", "1,2", "\"3,4\",5"}) == "csv");
  CHECK(hint_for({"a,b", "1,2,3"}) == "none");
}

}  // namespace troupe::test
