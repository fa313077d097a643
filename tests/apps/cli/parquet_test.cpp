// These tests write their Parquet files with DuckDB's library, and compare with the same rows as
// CSV.

#include <absl/strings/str_replace.h>

#include "runtime/base/hash.hpp"
#include "runtime/data/columnar/duckdb.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct ParquetWorkspace : ClusterWorkspace {
  /// Marks the test as skipped, and returns false, if DuckDB's library is missing.
  static bool has_duckdb() {
    if (error_of(require_duckdb) == "no error") return true;
    MESSAGE("SKIPPED: there is no libduckdb.so; ./run fetches it if micromamba is on the PATH");
    return false;
  }

  /// Writes the result of `query`, in which @ stands for the workspace's folder, as Parquet.
  void save(const std::string& query, const std::string& name,
            const std::string& options = "") const {
    DuckDbQuery copy(fmt::format("COPY ({}) TO '{}' (FORMAT parquet{})",
                                 absl::StrReplaceAll(query, {{"@", path("")}}), path(name),
                                 options));
    for (ArrowOwner<ArrowArray> done; copy.next(done);) continue;
  }

  /// Writes clicks.parquet, with five row groups. Row i has the ids i % 7 and 100 + i % 500.
  void save_clicks() const {
    save("SELECT i % 7 < 3 AS label, [i % 7, 100 + i % 500] AS items FROM range(10000) t(i)",
         "clicks.parquet", ", ROW_GROUP_SIZE 2048");
  }
  static Counts click_counts(uint64_t passes) {
    Counts expected;
    for (int i = 0; i < 10'000; ++i) {
      for (const int item : {i % 7, 100 + i % 500})
        expected[stable_hash(std::to_string(item), stable_hash("items"))] += passes;
    }
    return expected;
  }
};

}  // namespace

TEST_CASE_FIXTURE(
    ParquetWorkspace,
    "a table gives one model as CSV, JSON lines and Parquet, and each model reads all three") {
  if (!has_duckdb()) return;
  output(R"sh(troupe generate customers --rows 3000 > rows.csv
    awk -F, 'NR == 1 { split($0, names); next }
      { for (i = 1; i <= NF; ++i) if ($i != "") printf "%s\"%s\": \"%s\"", (i > 1 ? ", " : "{"), names[i], $i; print "}" }' rows.csv > rows.jsonl)sh");
  save("FROM '@rows.csv'", "rows.parquet");
  output(R"sh(mkdir odd; cp rows.parquet "odd/my data \$(x)'[1]*"; gzip -k rows.parquet)sh");
  const std::string from_csv = digest("--label churned --train rows.csv --output csv");
  const std::string scores =
      printed("troupe predict csv --data rows.csv --keep customer_id,joined");
  for (const std::string data :
       {"rows.jsonl", "rows.parquet", "odd", "rows.parquet.gz", "- < rows.parquet",
        "rows.csv --pipe 'cat > /dev/null; cat rows.parquet'"}) {
    CAPTURE(data);
    CHECK(digest("--label churned --output other --train " + data) == from_csv);
    CHECK(output("troupe predict csv --keep customer_id,joined --data " + data) == scores);
    CHECK(output("troupe predict other --pipe '' --keep customer_id,joined --data rows.csv") ==
          scores);
  }
  // With a list among them, DuckDB hands all the columns over in another way.
  save("SELECT *, [1] AS tags FROM '@rows.csv'", "tagged.parquet");
  CHECK(printed("troupe predict csv --data tagged.parquet --keep customer_id,joined,tags | cut "
                "-f1,2,4") == scores);
  output("troupe convert --data rows.parquet --label churned --to recordio --output packed");
  CHECK(json("troupe eval csv --data packed")["auc"] ==
        json("troupe eval csv --data rows.csv")["auc"]);
  CHECK(digest("--init-from csv --format parquet --train rows.parquet --passes 2 --cache temp") ==
        digest("--init-from csv --train rows.csv --passes 2"));
}

TEST_CASE_FIXTURE(ParquetWorkspace,
                  "a column of numbers that are also categories gives the ids of its text") {
  if (!has_duckdb()) return;
  std::string train = "label,x\n";
  for (int i = 0; i < 3000; ++i) train += fmt::format("{:d},{}\n", i % 10 % 3 == 0, i % 10);
  write("train.csv", train);
  CHECK(log_of("troupe train --model lr --train train.csv --output m") ==
        Has{"numbers and categories"});
  write("rows.csv", "label,x\n1,3\n0,4\n1,\n0,-2\n1,9007199254740993\n");
  for (const std::string type : {"BIGINT", "DECIMAL(20, 1)"}) {
    save("SELECT label, x::" + type + " AS x FROM '@rows.csv'", "rows.parquet");
    for (const std::string name : {"rows.csv", "rows.parquet"})
      output("troupe train --init-from m --train " + name + " --output of-" + name);
    CHECK(counts("of-rows.parquet") == counts("of-rows.csv"));
  }
  save("SELECT x::DOUBLE AS x FROM '@rows.csv' LIMIT 4", "floats.parquet");
  CHECK(printed("troupe predict m --data floats.parquet") ==
        output("troupe predict m --data rows.csv | sed -n 1,4p"));
}

TEST_CASE_FIXTURE(ParquetWorkspace,
                  "each row group is a task, and its rows keep their numbers in the file") {
  if (!has_duckdb()) return;
  save_clicks();
  CHECK(log_of("troupe train --model lr --train clicks.parquet --passes 2 --threads 4 --output m "
               "--log-level debug") == Has{"tasks: 5 to train"});
  CHECK(counts("m") == click_counts(2));
  save(
      "SELECT i % 2 AS label, CASE i WHEN 4500 THEN 'x, y' ELSE (i / 8)::VARCHAR END AS price FROM "
      "range(5000) t(i)",
      "bad.parquet", ", ROW_GROUP_SIZE 2048");
  CHECK(error("troupe train --model lr --train bad.parquet") ==
        Has{"bad.parquet, row 4501: column \"price\""});
  CHECK(json("troupe train --model lr --train bad.parquet --passes 1 --max-bad-rows 1")
            ["records_trained"] == 4999);
  CHECK(read("_bad_rows.txt") == Has{"0,\"x, y\"\n"});
  save("SELECT i % 2 AS label, 7 AS file_row_number, 'a' AS x FROM range(5000) t(i)", "own.parquet",
       ", ROW_GROUP_SIZE 2048");
  CHECK(json("troupe check --data own.parquet")["rows"] == 5000);
}

TEST_CASE_FIXTURE(ParquetWorkspace,
                  "a Parquet job keeps exact counts through kill -9, alone and on a cluster") {
  if (!has_duckdb()) return;
  save_clicks();
  output(R"sh(
    job="--model lr --train clicks.parquet --batch-size 4 --passes 40"
    start alone troupe train $job --state state --checkpoint-every 0.01 --output m
    logged alone "pass 2 of"; kill -9 $alone; ends_with 137 alone
    troupe train $job --state state --output m 2> again.log; grep -q resuming again.log
    cluster 1 2
    start client troupe train ${job/40/8} $MASTER --output far
    trains_on; kill -9 $worker0; ends_with 0 client)sh");
  CHECK(counts("m") == click_counts(40));
  CHECK(counts("far") == click_counts(8));
}

TEST_CASE_FIXTURE(ParquetWorkspace,
                  "Spark's folders give their partition columns, here and from remote storage") {
  if (!has_duckdb()) return;
  save(
      "SELECT i % 2 AS label, i % 5 / 2 AS x, ['a/b', 'c d', NULL][i % 3 + 1] AS site FROM "
      "range(600) t(i)",
      "logs", ", PARTITION_BY (site)");
  output("touch logs/_SUCCESS; troupe train --model lr --train logs --output m");
  CHECK(json("troupe check --data logs")["columns"]["site"] == "categories");
  CHECK(output("troupe export m --to tsv --names | cut -f1 | grep site= | grep -v NULL | sort") ==
        "site=a/b\nsite=c d\n");
  const std::string remote =
      R"( --list-command 'find logs -type f | sort | sed s,^,far/,' --read-command 'cat "${TROUPE_FILE#far/}"')";
  CHECK(digest("--model lr --train far/logs" + remote) == digest("--model lr --train logs"));
  CHECK(json("troupe check --data 'logs/site=c%20d'")["columns"]["site"] == "nothing");
}

TEST_CASE_FIXTURE(ParquetWorkspace,
                  "a Parquet file that cannot be read is refused with the cause") {
  if (!has_duckdb()) return;
  save("SELECT i % 2 AS label, {'age': i / 2} AS user, MAP {'a': i} AS extra FROM range(9) t(i)",
       "map.parquet");
  CHECK(error("troupe check --data map.parquet") ==
        Has{"column \"extra\" has the type map, which troupe cannot read\n  to leave it out, pass "
            "--ignore"});
  CHECK(json("troupe check --data map.parquet --ignore extra")["columns"]["user.age"] == "numbers");
  CHECK(error("troupe check --data map.parquet --format vw") == Has{"map.parquet: it is Parquet"});
  save_clicks();
  output(
      "head -c 3000 clicks.parquet > cut.parquet; cp clicks.parquet hurt.parquet; head -c 200 "
      "/dev/zero | dd of=hurt.parquet bs=1 seek=4 conv=notrunc");
  for (const std::string name : {"cut.parquet", "hurt.parquet"})
    CHECK(error("troupe check --data " + name) == Has{name + ": the Parquet file cannot be read"});
  write("secret.parquet", std::string("PARE\x20\0\0\0", 8) + std::string(40, 'x'));
  CHECK(error("troupe check --data secret.parquet") ==
        Has{"secret.parquet: the Parquet file is encrypted"});
}

TEST_CASE_FIXTURE(ParquetWorkspace,
                  "the recipe for checking Parquet finds pyarrow's values in every type") {
  if (!has_duckdb()) return;
  if (run(R"(test -x "$SOURCE/build/frames/bin/python")").status != 0) {
    MESSAGE("SKIPPED: there is no pyarrow; ./run recipes installs it");
    return;
  }
  write("train.csv", "label,partition\n1,a\n0,b\n");
  output(R"sh(troupe train --model lr --train train.csv --output model; shopt -s nullglob
    "$SOURCE/build/frames/bin/python" "$SOURCE/tests/apps/cli/parquet_values.py" "$DATA"/parquet/*.parquet > columns)sh");
  CHECK(output("head -20 columns | grep -v ^same") == "refused map\nrefused lists\n");
}

TEST_CASE_FIXTURE(
    Workspace,
    "without DuckDB's library, a Parquet file gets a message that says what to install") {
  write("rows.parquet", std::string("PAR1\x15\0\x15", 7) + std::string(40, 'x'));
  write("broken/libduckdb.so", std::string(100, 'x'));
  CHECK(error("LD_LIBRARY_PATH=broken troupe check --data rows.parquet") ==
        Has{"rows.parquet: reading Parquet needs DuckDB's library"});
  write("text.csv", "PARENT,label\na,1\nb,0\n");
  CHECK(json("troupe check --data text.csv")["rows"] == 2);
}

}  // namespace troupe::test
