// These tests keep models and other results in remote storage. They use a stand-in for aws, and a
// real rclone whose remote `far` is the same folder as the bucket s3://b.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Bucket : Workspace {
  Bucket()
      : Workspace("export HOST=" + own_loopback_host() + R"sh(
          source "$SOURCE/tests/fixtures/cluster.sh"
          export PATH=$PWD/bin:$PATH STORE=$PWD/store TMPDIR=$PWD/tmp RCLONE_CONFIG=$PWD/rclone.conf
          JOB="--model lr --feed feed --train train --set partitions=2"; )sh") {
    write("train", rows.text);
    write("rclone.conf", "[far]\ntype = alias\nremote = " + path("store/b"));
    output(R"(mkdir -p bin tmp store/b; ln -s "$SOURCE/tests/fixtures/fake_aws.sh" bin/aws)");
  }

  /// Makes the stand-in for aws run `script` before each call whose arguments match `pattern`.
  void before(const std::string& pattern, const std::string& script) const {
    write("store.hook", "case $* in " + pattern + ") " + script + " ;; esac");
  }
  size_t row_files(const std::string& folder) const {
    return lines("find " + folder + " -maxdepth 1 -name '*.troupe-rows'").size();
  }
  /// Returns the local folders that a command has made for a remote model, and not removed.
  std::string leftovers() const {
    return output("find . -path './tmp/*' -o -name '_troupe-*' -o -name upload -o -name '*:*'");
  }

  WordRows rows{500};
};

}  // namespace

TEST_CASE_FIXTURE(Bucket, "a remote model is trained on and replaced, and its old files go") {
  for (const std::string url : {"s3://b/day 1/m", "far:day 1/m"}) {
    CAPTURE(url);
    const std::string word = "'" + url + "'";
    CHECK(output("troupe train $JOB --output " + word) == Has{"model    " + url + ", digest"});
    CHECK(counts("'store/b/day 1/m'") == rows.occurrences);
    output("troupe train --train train --init-from " + word + " --output " + word);
    output("troupe launch --shards 2 --train train --init-from " + word + " --output " + word +
           "/");
    CHECK(counts(word) == rows.times(3));
    CHECK(json("troupe inspect " + word)["training"]["init_from"] == url);
    CHECK(row_files("'store/b/day 1/m'") == 2);
    CHECK(exists("store/b/day 1/m/history.csv"));
    CHECK_FALSE(exists("store/b/day 1/m/.troupe-probe"));
    CHECK(leftovers() == "");
  }
}

TEST_CASE_FIXTURE(Bucket, "every command reads a remote model as it reads a local one") {
  output("troupe train $JOB --output store/b/m");
  const std::string id = std::to_string(rows.occurrences.begin()->first);
  for (const std::string& command : std::vector<std::string>{
           "eval $M --data train --threads 1", "predict $M --data train", "inspect $M",
           "explain $M --data train", "export $M --to tsv", "neighbours $M " + id}) {
    CHECK(printed("M=s3://b/m; troupe " + command) == printed("M=store/b/m; troupe " + command));
  }
  CHECK(error("troupe inspect s3://b/none") == Has{"s3://b/none: no saved model is there"});
  CHECK(error("troupe inspect far:none") == Has{"far:none: no saved model is there"});
  CHECK(error("troupe inspect gs://b/m", 2) == Has{"no client for gs://"});
  output("rm store/b/m/0001-*");
  CHECK(error("troupe inspect s3://b/m") == Has{".troupe-rows: not found"});
  CHECK(leftovers() == "");
}

TEST_CASE_FIXTURE(Bucket, "a remote output from a job file gets all that a local folder would") {
  write("train", rows.text + "oops\n");
  write("job", "output: 's3://b/m'");
  const std::string train = "troupe train $JOB --threads 1 --save-every-pass --max-bad-rows 1 ";
  output(train + "--passes 2 --seed 2 --job job");
  output(train + "--passes 2 --set output=s3://b/m; " + train + "--passes 2 --output local");
  CHECK(printed("cd store/b/m; find . | sort") == printed("cd local; find . | sort"));
  CHECK(counts("s3://b/m/pass-1") == rows.occurrences);
}

TEST_CASE_FIXTURE(Bucket, "an upload that is killed leaves the old model or the new one") {
  output("troupe train $JOB --output s3://b/m");
  const std::vector<std::pair<std::string, bool>> steps{{"*cp\\ /*0001-*", false},
                                                        {"*cp\\ /*__model__*", false},
                                                        {"*cp\\ /*history.csv*", true},
                                                        {"*rm\\ *rows", true}};
  uint64_t passes = 1;
  uint64_t saved = 1;
  for (const auto& step : steps) {
    const auto& [call, is_replaced] = step;
    CAPTURE(step.first);
    before(call, "kill -9 $(<pid); exit 1");
    error("bash -c 'echo $$ >pid; exec \"$@\"' - troupe train $JOB --output s3://b/m --passes " +
              std::to_string(++passes),
          137);
    if (is_replaced) saved = passes;
    CHECK(counts("s3://b/m") == rows.times(saved));
    CHECK(counts("tmp/troupe-*/model") == rows.times(passes));
    output("rm -r tmp/* store.hook");
  }
  output("troupe train $JOB --output s3://b/m");
  CHECK(row_files("store/b/m") == 2);
}

TEST_CASE_FIXTURE(Bucket, "a reader whose remote model is replaced under it reads the new one") {
  output("troupe train $JOB --output s3://b/m; troupe train $JOB --passes 2 --output new");
  before("*cp\\ s3://*/0001-*",
         "mkdir once 2>/dev/null && troupe export new --to copy --output s3://b/m");
  CHECK(counts("s3://b/m") == rows.times(2));
}

TEST_CASE_FIXTURE(Bucket, "two jobs that upload to one place leave a whole model") {
  output("troupe train $JOB --passes 2 --output other");
  // The other upload takes this job's first file for one that a killed upload has left.
  before("*cp\\ /*0001-*", R"(if mkdir once 2>/dev/null; then
    until compgen -G 'store/b/m/0000-*'; do sleep 0.05; done
    troupe export other --to copy --output s3://b/m; fi)");
  output("troupe train $JOB --output s3://b/m");
  CHECK(counts("s3://b/m") == rows.occurrences);
}

TEST_CASE_FIXTURE(Bucket, "a store that cannot be written to is found before training") {
  before("*cp\\ /*", "echo 'An error occurred (AccessDenied)' >&2; exit 1");
  for (const std::string command : {"train", "launch", "train $MASTER"}) {
    const std::string log = error("troupe " + command + " $JOB --output s3://b/m");
    CHECK(log == Has{"s3://b/m cannot be written to: An error occurred (AccessDenied)"});
    CHECK_FALSE(log == Has{"pass 1"});
  }
  CHECK(leftovers() == "");
}

TEST_CASE_FIXTURE(Bucket, "a job whose upload fails says so, and how to upload its model") {
  before("*cp\\ /*rows*", "echo the store is down >&2; exit 1");
  const Result failed = run("troupe train $JOB --output \"s3://b/it's\" --pipe-timeout 1");
  CHECK(failed.status == 1);
  CHECK(failed.out == "");
  CHECK(failed.err == Has{"the upload failed: the store is down"});
  output("rm store.hook; " + failed.err.substr(failed.err.rfind("troupe export")));
  CHECK(counts("\"s3://b/it's\"") == rows.occurrences);
  CHECK(exists("store/b/it's/history.csv"));

  before("*cp\\ /*__model__*", "echo >>tries; (($(wc -l <tries) > 5)) || exit 1");
  output("troupe train $JOB --output s3://b/m");
  CHECK(counts("s3://b/m") == rows.occurrences);
}

TEST_CASE_FIXTURE(Bucket,
                  "a signal ends an upload, and a job with state then resumes and uploads") {
  output("troupe train $JOB --output s3://b/m");
  for (uint64_t passes = 1; const std::string command : {"train", "launch"}) {
    const std::string job = "troupe " + command + " --init-from s3://b/m --train train " +
                            "--output s3://b/m --state state";
    before("*cp\\ /*history.csv*", "touch uploading; sleep 600");
    output("start job " + job +
           "; await rm uploading; kill $job; ends_with 143 job; rm store.hook");
    CHECK(read("job.log") == Has{"the trained model is not lost"});
    CHECK(log_of(job) == Has{"resuming from a checkpoint"});
    CHECK(counts("s3://b/m") == rows.times(++passes));
    CHECK(leftovers() == "");
  }
}

TEST_CASE_FIXTURE(Bucket, "a job that fails uploads nothing, and keeps what it has saved") {
  write("test", rows.text + "oops\n");
  CHECK(error("troupe train $JOB --test test --output s3://b/m") == Has{"nothing is uploaded"});
  CHECK(output("find store -type f") == "");
  CHECK(counts("tmp/troupe-*/model/untested") == rows.occurrences);
}

TEST_CASE_FIXTURE(Bucket, "a remote starting model that no pass beats stays as it is") {
  output("troupe train $JOB --output s3://b/m; awk '{ $NF = 1 - $NF } 1' train > flipped");
  const std::string manifest = read("store/b/m/__model__");
  CHECK(json("troupe train --init-from s3://b/m --train flipped --valid train --output s3://b/m")
            ["kept_starting_model"] == true);
  CHECK(read("store/b/m/__model__") == manifest);
}

TEST_CASE_FIXTURE(Bucket, "a cluster's client moves remote models, also after it has detached") {
  output(R"sh(troupe train $JOB --output s3://b/old
    # The nodes have no store.
    STORE=none master 1
    submit() { start job troupe train $MASTER --init-from s3://b/old --train train --output s3://b/m; }
    submit; logged job "waiting for shard"; kill $job; ends_with 143 job; mv job.log detached.log
    STORE=none shard 0; STORE=none worker worker0
    await status_has "job 1 finished"
    test ! -e store/b/m/__model__
    submit; ends_with 0 job)sh");
  CHECK(read("detached.log") == Has{"follows it again and uploads its model"});
  CHECK(read("job.log") == Has{"nothing is trained now"});
  CHECK(counts("s3://b/m") == rows.times(2));
  CHECK(leftovers() == "");
}

TEST_CASE_FIXTURE(Bucket, "a cluster that does not see the client's folder trains nothing") {
  output(R"sh(cluster 1 1; troupe train $JOB --output s3://b/old
    # Each client's folder is removed while its job waits behind the first one.
    start first troupe train $MASTER $JOB --workers 2; logged first "waiting for"
    start out troupe train $MASTER $JOB --output s3://b/m
    start in troupe train $MASTER --train train --init-from s3://b/old
    await status_has '"queued_jobs":2'
    rm -r _troupe-upload-*; troupe cancel $MASTER
    ends_with 1 out; ends_with 1 in)sh");
  CHECK(read("out.log") == Has{"the master does not see this folder"});
  CHECK(read("in.log") == Has{"a shard does not see this copy of s3://b/old"});
}

TEST_CASE_FIXTURE(Bucket, "predictions, exports and converted data go to remote storage") {
  output("troupe train $JOB --output m; mkdir local");
  for (const std::string command :
       {"predict m --data train --output $TO/scores", "export m --to npy --output $TO/rows.npy",
        "export m --to serving --output $TO/small", "export m --to copy --output $TO/twin",
        "generate clicks --rows 9 --output $TO/clicks",
        "convert --feed feed --data train --to recordio --output $TO/packed"}) {
    output("for TO in local s3://b/s3 far:rclone; do troupe " + command + "; done");
  }
  output("diff -r local store/b/s3; diff -r local store/b/rclone; diff -r m local/twin");
  CHECK(exists("store/b/s3/rows.keys.txt"));
  CHECK(error("troupe export m --to tsv --output s3://b/s3/twin/__model__", 2) ==
        Has{"belongs to a saved model"});
  CHECK(error("troupe export s3://b/s3/twin --to serving --output s3://b/s3/twin/", 2) ==
        Has{"the model's own folder"});
  CHECK(error("troupe export m --to tsv --output s3://b", 2) == Has{"that is a folder"});

  const std::string convert = "troupe convert --feed feed --to recordio --data train train2 ";
  output("cp train train2");
  CHECK(error(convert + "--output s3://b/s3/packed") == Has{"it holds data already"});
  before("*cp\\ /*part-00001*", "exit 1");
  error(convert + "--output s3://b/half --pipe-timeout 1");
  CHECK(output("find store/b -path '*/half/*'") == "");
  CHECK(leftovers() == "");
}

TEST_CASE_FIXTURE(Bucket, "hadoop saves and reads a model") {
  write("bin/hadoop", R"sh(#!/bin/bash
    cd "$STORE"; path=${*: -1}; path=./${path#hdfs://name/}
    case $2 in
      -ls) find "$path" -type f -printf '%M 3 me all %s 2019-01-02 03:04 hdfs://name:8020/%p\n' |
             sed 's|/\./|/|' ;;
      -test) test $3 "$path" ;;
      -cat) cat "./${3#hdfs://name*/}" ;;
      -mkdir) mkdir -p "$path" ;;
      -put) cat >"$path._COPYING_" && mv "$path._COPYING_" "$path" ;;
      -rm) rm -f "$path" ;;
    esac)sh");
  output("chmod +x bin/hadoop; troupe train $JOB --output hdfs://name/b/m");
  output("troupe train --train train --init-from hdfs://name/b/m --output hdfs://name/b/m");
  CHECK(counts("store/b/m") == rows.times(2));
  CHECK(row_files("store/b/m") == 2);
}

TEST_CASE_FIXTURE(Bucket, "a name with a colon is a local path unless rclone has such a remote") {
  CHECK(log_of("troupe train $JOB --output run:1") == Has{"rclone has no remote \"run\""});
  output("troupe train $JOB --output ./far:m");
  CHECK(counts("run:1") == rows.occurrences);
  CHECK(counts("./far:m") == rows.occurrences);
  CHECK(output("ls store/b") == "");
}

TEST_CASE_FIXTURE(Bucket, "a remote path is refused where only a local one can work") {
  for (const std::string command :
       {"train $JOB --state", "launch $JOB --cache", "node --role master --state",
        "node --role master,cache --cache", "download --data s3://b/z --output"}) {
    for (const std::string path : {" s3://b/m", " far:m"})
      CHECK(error("troupe " + command + path, 2) == Has{path + ": this must be a path on a local"});
  }
  CHECK(leftovers() == "");
}

}  // namespace troupe::test
