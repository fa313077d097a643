#include "tests/fixtures/rows.hpp"

namespace troupe::test {
namespace {

struct TripleRows : Rows {
  /// Sets `input` to what a new model with these input settings infers from `text`, and returns the
  /// ids of that text.
  std::vector<uint64_t> learned_ids(const std::string& text,
                                    const std::string& settings = R"(format: "triples")") {
    disk.files["part"] = text;
    input = job(fmt::format(R"(model: "transe" train: "part" input {{ {} }})", settings)).input();
    const pb::Batch made = batch(text);
    return {made.ids().begin(), made.ids().end()};
  }

  static std::vector<uint64_t> hashes(std::initializer_list<std::string_view> names) {
    std::vector<uint64_t> ids;
    for (const std::string_view name : names) ids.push_back(stable_hash(name));
    return ids;
  }

  const std::vector<uint64_t> towns = hashes({"Lyon", "in", "France", "Oslo", "in", "Norway"});
};

}  // namespace

TEST_CASE_FIXTURE(TripleRows, "triples mean the same however they were saved") {
  for (const std::string text : {
           "Lyon\tin\tFrance\nOslo in Norway\n",
           "Lyon,in,France\r\nOslo,in,Norway,,\r\n",
           "Lyon, in, France\nOslo, in, Norway\n",
           "\"Lyon\";\"in\";\"France\"\n\"Oslo\";in;Norway",
           "Lyon|in|France\nOslo|in|Norway\n",
           "Lyon::in::France\nOslo::in::Norway\n",
           "2\nLyon in France\nOslo in Norway\n",
           "head,relation,tail\nLyon,in,France\nhead,relation,tail\nOslo,in,Norway\n",
           "\"Subject\"\t\"Predicate\"\t\"Object\"\nLyon\tin\tFrance\nOslo\tin\tNorway\n",
           "sep=;\n# Exported\nhead;relation;tail\nLyon;in;France\nOslo;in;Norway\n;;\n",
           ",head,relation,tail,note\n0,Lyon,in,France,\n1,Oslo,in,Norway,checked\n",
           "\thead\trelation\ttail\n0\tLyon\tin\tFrance\n1\tOslo\tin\tNorway\n",
           R"("head" "relation" "tail"
              "1" "Lyon" "in" "France"
              "2" "Oslo" "in" "Norway")",
           "\"Lyon\"\t\"in\"\t\"France\"\n\"Oslo\"\t\"in\"\t\"Norway\"\n",
           "head_id,tail_id,relation_id\nLyon,France,in\nOslo,Norway,in\n",
       }) {
    INFO(text);
    CHECK(learned_ids(text) == towns);
  }
}

TEST_CASE_FIXTURE(TripleRows, "the order and the delimiter of triples can be given") {
  CHECK(learned_ids("2\nLyon France in\nOslo Norway in\n",
                    R"(format: "triples" triple_order: ["head", "tail", "relation"])") == towns);
  CHECK(learned_ids("in->France->Lyon\nin\tNorway\tOslo\n",
                    R"(format: "triples" triple_order: ["relation", "tail", "head"]
                       delimiter: "->")") == towns);
  CHECK(learned_ids("Lyon,0.9,in,France\nOslo,1,in,Norway\n",
                    R"(format: "triples" triple_order: ["head", "other", "relation", "tail"])") ==
        towns);
  for (const char* order : {R"(["head", "tail"])", R"(["head", "tail", "tail"])"}) {
    CHECK(error_of([&] {
            learned_ids("a b c\n", fmt::format(R"(format: "triples" triple_order: {})", order));
          }) == Has{"must name head, relation and tail once each"});
  }
}

TEST_CASE_FIXTURE(TripleRows, "the name of an entity may hold the delimiter or a quote") {
  CHECK(learned_ids("\"Paris, \"\"TX\"\"\",is in,\"The\" USA\n") ==
        hashes({"Paris, \"TX\"", "is in", "\"The\" USA"}));
  CHECK(learned_ids("a,1\tin\t\"b,2\"\n") == hashes({"a,1", "in", "\"b,2\""}));
  CHECK(learned_ids("a,1 in b,2\n") == hashes({"a,1", "in", "b,2"}));
}

TEST_CASE_FIXTURE(TripleRows, "what is wrong with a triple is named with its line") {
  use(R"(format: "triples" label_kind: NONE)");
  CHECK(error("1 2 3\n4\n") == Has{"part:2: a triple has 3 cells"});
  CHECK(error("a b c\na,b,c\n") == Has{"check --delimiter"});
  CHECK(error("a\tb\tc\td\n") == Has{"names a further column as other\n  to skip such rows"});
  CHECK(error("a\t\tc\n") == Has{"part:1: the row's relation is empty"});
  CHECK(error("head tail relation\na c b\n") == Has{"pass --triple-order head,tail,relation"});
}

TEST_CASE_FIXTURE(TripleRows, "a CSV file of triples gives an entity one id as head and as tail") {
  CHECK(learned_ids("head,relation,tail\na,likes,b\nb,likes,a\n", R"(format: "csv")") ==
        hashes({"a", "likes", "b", "b", "likes", "a"}));
}

}  // namespace troupe::test
