#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "MultiSlot, RecordIO and the cache give one digest") {
  write("rows", WordRows(20'000).text);
  const std::string model = "--model bow --dim 4 --hidden 4 --passes 2 ";
  const std::string text = model + "--feed feed --train rows ";
  const std::string expected = digest(text);
  for (const std::string compressor : {"snappy", "gzip", "none"}) {
    output(
        fmt::format("troupe convert --data rows --feed feed --to recordio --chunk-records 700 "
                    "--compressor {0} --output {0}",
                    compressor));
    CHECK(digest(model + "--format recordio --train " + compressor) == expected);
  }
  CHECK(digest(text + "--cache cache") == expected);
  CHECK(digest(text + "--cache cache") == expected);
  CHECK(digest(model + "--format recordio --train gzip --cache temp") == expected);
}

TEST_CASE_FIXTURE(Workspace, "every format trains the same after it is converted") {
  write("criteo", criteo_rows(300));
  write("csv", csv_rows(300));
  write("fasttext", fasttext_rows(300));
  write("libsvm", libsvm_rows(300));
  write("vw", "1 2 |a x:0.5 y\n-1 |b x\n");
  write("libffm", "1 0:1:0.5 1:2:1\n0 1:3:2\n");
  write("slots", "click:1 a:1 d:0.5 d:1.5\nclick:0 a:2 a:3\n");
  for (const std::string format :
       {"criteo", "csv", "fasttext", "libsvm", "vw", "libffm", "slots"}) {
    INFO(format);
    output(
        fmt::format("troupe convert --data {0} --format {0} --to recordio --output {0}.r", format));
    const std::string model = "--model bow --dim 4 --hidden 4 --output m ";
    CHECK(digest(fmt::format("{1} --format {0} --train {0}", format, model)) ==
          digest(fmt::format("{1} --format recordio --train {0}.r", format, model)));
    // A model that was trained on the converted file can also score the original text.
    CHECK(printed("troupe predict m --data " + format) ==
          output("troupe predict m --data " + format + ".r"));
  }
  output("troupe convert --data criteo --format criteo --to multislot --output slotted");
  CHECK(digest("--model ctr-dnn --hidden 8 --feed slotted/data_feed.proto --train slotted") ==
        digest("--model ctr-dnn --hidden 8 --format criteo --train criteo"));
  CHECK(error("troupe convert --data vw --format vw --to multislot --output lost") ==
        Has{"vw:1: MultiSlot cannot store"});
  CHECK(output("ls -A lost").empty());
  CHECK(error("troupe convert --data vw --format vw --to recordio --output vw.r") ==
        Has{"holds data already"});
  CHECK(error("troupe train --model lr --format criteo --train vw.r") ==
        Has{"it was converted from vw"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "tasks of a few chunks train each record once on a cluster") {
  output(
      "troupe convert --data train --feed feed --to recordio --chunk-records 50 --output packed");
  output(
      "troupe launch --shards 2 --trainers 2 --model lr --format recordio --train packed "
      "--passes 2 --set task_chunks=3 --output m");
  CHECK(counts("m") == rows.times(2));
  output("truncate -s -1 packed/*");
  CHECK(error("troupe train --model lr --format recordio --train packed") ==
        Has{"the file ends in the middle of it"});
}

TEST_CASE_FIXTURE(Workspace, "stdin is read as a file is, and leaves nothing behind") {
  write("rows", csv_rows(200));
  const std::string job = "--model lr --format csv --passes 2 --train ";
  CHECK(json("mkdir tmp; gzip < rows | TMPDIR=tmp troupe train --threads 1 " + job + "-")
            .at("model_digest") == digest(job + "rows"));
  CHECK(output("ls -A tmp").empty());
  CHECK(json("cat rows | troupe check --format csv --data -")["records"] == 200);
}

TEST_CASE_FIXTURE(Workspace, "a file of another format than the one named gets a suggestion") {
  const std::map<std::string, std::string> files{{"criteo", criteo_rows(5)},
                                                 {"csv", csv_rows(5)},
                                                 {"fasttext", fasttext_rows(5)},
                                                 {"libsvm", libsvm_rows(5)},
                                                 {"vw", "1 |a x y:2\n-1 |a z\n"},
                                                 {"libffm", "1 0:1:1 1:2:1\n0 0:3:1\n"},
                                                 {"slots", "click:1 a:2\nclick:0 a:3\n"},
                                                 {"multislot", WordRows(5).text}};
  for (const auto& real : files) {
    write("data", real.second);
    for (const auto& named : files) {
      if (named == real) continue;
      const std::string flags =
          named.first == "multislot" ? "--feed feed" : "--format " + named.first;
      const Result result = run("troupe train --model lr --train data " + flags);
      INFO(flags);
      CHECK(result.err == Has{"looks like " + real.first});
      CHECK(result.status == 1);
    }
  }
}

}  // namespace troupe::test
