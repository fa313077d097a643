// These tests read remote files through a real rclone, and through stand-ins for the other clients.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Remote : Workspace {
  Remote()
      : Workspace(R"(PATH="$PWD/bin:$PATH"; export RCLONE_CONFIG=$PWD/rclone.conf
                     JOB="--model lr --feed feed --output m"; )") {
    write("rclone.conf", "[far]\ntype = alias\nremote = " + path("store"));
    write("store/day/a.gz", gzip(rows.text));
    write("store/day/hour 1/my data $(x)'.txt", rows.text);
    write("store/day/z", rows.text);
    write("store/day/_SUCCESS", "");
    write("store/day/_temporary/part", "junk");
    write("store/day2/part", "junk");
  }
  void install(const std::string& name, const std::string& script) const {
    write("bin/" + name, "#!/bin/bash\n" + script);
    output("chmod +x bin/" + name);
  }

  WordRows rows{3000};
};

}  // namespace

TEST_CASE_FIXTURE(Remote, "rclone lists and streams folders, globs and files") {
  const std::string train = "troupe train $JOB --storage rclone --train ";
  output(train + "far:day");
  CHECK(counts("m") == rows.times(3));
  output(
      "troupe launch --shards 1 --trainers 2 $JOB --storage rclone --train 'far:day/*.gz' "
      "far:day/z");
  CHECK(counts("m") == rows.times(2));
  CHECK(lines("troupe predict m --storage rclone --data far:day/a.gz").size() == 3000);
  CHECK(error(train + "far:nowhere") == Has{"directory not found"});

  CHECK(json(train + "far:day --cache cache")["cache"]["hits"] == 0);
  write("store/day/z", WordRows(10).text);
  CHECK(json(train + "far:day --cache cache")["cache"] == Json{{"hits", 2}, {"misses", 1}});
}

TEST_CASE_FIXTURE(Remote, "workers download their parts, which together are all the files") {
  const std::string download =
      "troupe download --storage rclone --data far:day --output here --workers 2 --rank ";
  CHECK(output(download + "0") == "here/a.gz\nhere/z\n");
  CHECK(output(download + "1") == "here/hour 1/my data $(x)'.txt\n");
  output("diff -r -x '_*' store/day here");
}

TEST_CASE_FIXTURE(Remote, "the listings of hadoop and aws are understood") {
  install("hadoop", R"sh(case $2 in
    -ls) cd store; find "${4#/}" -mindepth 1 -printf '%M   3 me supergroup %10s 2019-01-02 03:04 /%p\n' ;;
    -cat) cat "store$3" ;; esac)sh");
  install("aws", R"sh(case $2 in
    ls) cd store; find "${4#s3://bucket/}"* -type f -printf '2019-01-02 03:04:05 %10s %p\n' ;;
    cp) cat "store/${3#s3://bucket/}" ;; esac)sh");
  for (const std::string flags : {"hadoop --train /day", "s3 --train s3://bucket/day"}) {
    output("troupe train $JOB --storage " + flags);
    CHECK(counts("m") == rows.times(3));
  }
}

TEST_CASE_FIXTURE(Remote,
                  "a read that breaks off goes on, and a short one is never taken as whole") {
  const std::string train =
      R"(troupe train $JOB --train remote --list-command 'stat --printf "%s\t0\tz" store/day/z' --read-command )";
  install("flaky",
          "if mkdir once; then head -c 9999 store/day/z; exit 1; fi 2>/dev/null; cat store/day/z");
  CHECK(log_of(train + "flaky") == Has{"trying again"});
  CHECK(counts("m") == rows.occurrences);
  CHECK(error(train + "'head -n 5 store/day/z' --set task_attempts=1") ==
        Has{"z: it was listed with"});
}

}  // namespace troupe::test
