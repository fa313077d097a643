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

TEST_CASE_FIXTURE(Remote, "a remote outage is waited out up to the limit, and a mistake is not") {
  const std::string download =
      "troupe download --data z --output here --list-command 'echo z' --read-command ";
  install("outage", "echo >>tries; (($(wc -l <tries) > 5)) && cat store/day/z");
  output(download + "outage");
  CHECK(read("here/z") == rows.text);
  CHECK(error(download + "false --pipe-timeout 1") == Has{"failed with exit status 1"});
  for (const std::string mistake : {"no-such-program", "echo AccessDenied >&2; false"}) {
    write("tries", "");
    error(download + "'echo >>tries; " + mistake + "'");
    CHECK(read("tries").size() == 4);
  }
}

TEST_CASE_FIXTURE(Remote, "a remote outage is waited out once, and not for each sampled file") {
  error(R"(troupe train --format csv --label y --train far --pipe-timeout 2 \
    --list-command 'echo a; echo b' --read-command 'echo >>"tries-$TROUPE_FILE"; false')");
  CHECK(read("tries-b").size() == 4);
}

TEST_CASE_FIXTURE(Remote, "a signal ends a job that waits for remote storage") {
  error(R"(troupe train $JOB --train z --list-command 'echo z' --read-command false 2>job.log &
    await grep -q "trying again in 0.8 s" job.log
    kill $!; wait $!)",
        143);
  CHECK(read("job.log") == Has{"interrupted"});
}

TEST_CASE_FIXTURE(Remote,
                  "a remote read goes on from the byte reached, unless the file has changed") {
  // The first read breaks off, and runs the script `meanwhile`.
  install("rclone", R"sh(PATH=${PATH#*:}; echo "$*" >>calls
    if [[ $1 == cat ]] && mkdir once 2>/dev/null; then
      head -c 9999 store/day/z; source ./meanwhile; exit 1
    fi
    exec rclone "$@")sh");
  const std::string download =
      "rm -rf once calls; troupe download --storage rclone --data far:day/z --output here";
  write("meanwhile", "");
  output(download);
  CHECK(read("here/z") == rows.text);
  CHECK(read("calls") == Has{"cat --offset 9998 "});

  write("meanwhile", "tr 1 2 <here/z >store/day/z; touch -d 2001-01-01 store/day/z");
  CHECK(error(download) == Has{"gave different content"});
  write("meanwhile", "rm store/day/z");
  CHECK(error(download) == Has{"far:day/z: not found"});
}

TEST_CASE_FIXTURE(Remote,
                  "remote braces and prefixes pick files, and a missing path is not found") {
  const std::string download = "troupe download --storage rclone --output here --data ";
  CHECK(output(download + "'far:{day/{z,*.gz,none},day2}'") ==
        "here/day/a.gz\nhere/day/z\nhere/day2/part\n");
  CHECK(output(download + "'far:day/hour *'") == "here/hour 1/my data $(x)'.txt\n");
  write("store/odd/{x}", "1");
  CHECK(output(download + "'far:odd/{x}'") == "here/{x}\n");
  for (const std::string path : {"far:none", "far:day/none*", "far:{a,b}", "unknown:day"}) {
    const std::string message = error(download + "'" + path + "'");
    CHECK(message == Has{path + ": not found"});
    CHECK_FALSE(message == Has{"trying again"});
  }
}

TEST_CASE_FIXTURE(Remote, "a URL's scheme chooses the remote client, which lists only the prefix") {
  install("hadoop", R"sh(echo "$*" >>calls; cd store; case $2 in
    -ls) find ${4#hdfs://name/} -type f -printf '%M 3 me all %s 2019-01-02 03:04 hdfs://name/%p\n' ;;
    -test) test $3 ./${4#hdfs://name/} ;;
    -cat) cat "${3#hdfs://name/}" ;; esac)sh");
  output("troupe train $JOB --train 'hdfs://name/day/a*z'");
  CHECK(counts("m") == rows.occurrences);
  CHECK(read("calls") == Has{"fs -ls -R hdfs://name/day/a*\n"});
  CHECK(lines("troupe predict m --data hdfs://name/day/z").size() == 3000);
  CHECK(error("troupe predict m --data hdfs://name/none") == Has{"hdfs://name/none: not found"});
  CHECK(error("troupe predict m --data ftp://name/z", 2) == Has{"no client for ftp://"});
  CHECK(error("troupe predict m --data hdfs://name/z s3://b/z", 2) == Has{"a job has one client"});
}

TEST_CASE_FIXTURE(Remote, "the first signal ends a conversion that waits for remote storage") {
  for (const std::string outage : {"false", "sleep 600"}) {
    // The store works until the conversion has made its output folder.
    install("down", "[[ -d packed ]] || exec cat store/day/z; touch called; " + outage);
    error(R"(troupe convert --feed feed --data z --list-command 'echo z' --read-command down \
        --to recordio --output packed &
      await rm called; kill $!; wait $!)",
          143);
    output("rmdir packed");
  }
}

TEST_CASE_FIXTURE(Remote, "recipe: the real aws and rclone use an S3 server through faults") {
  if (run(R"(test -x "$BUILD/stores/bin/aws")").status != 0) {
    MESSAGE("SKIPPED: aws and an S3 server are missing; ./run recipes installs them");
    return;
  }
  write("store/day/my $(x)' 2", rows.text);
  output("export HOST=" + own_loopback_host() + R"(; source "$SOURCE/tests/fixtures/s3.sh")");
  for (const std::string client : {"aws", "rclone"}) {
    CAPTURE(client);
    CHECK(read(client + "/hour 1/my data $(x)'.txt") == rows.text);
    CHECK(read(client + "/my $(x)' 2") == rows.text);
    CHECK_FALSE(exists(client + "/z"));
    CHECK(read(client + "-key.log") == Has{"day/none: not found"});
    CHECK(read(client + "-bucket.log") == Has{"none/z: not found"});
  }
  CHECK(read("calls") == Has{"s3 ls --recursive s3://day/ho\n"});
  CHECK(read("calls") == Has{"--range bytes=9998-"});
  CHECK(read("calls") == Has{"cat --offset 9998"});
  CHECK(counts("m") == rows.times(2));
  CHECK(counts("store/models/m") == rows.times(4));
  CHECK(lines("find store/models -name '*.troupe-rows'").size() == 2);
  CHECK(read("store/models/aws.txt") ==
        printed("troupe predict store/models/m --data store/day/z"));
  CHECK(read("store/models/rclone.txt") == read("store/models/aws.txt"));
  CHECK(read("aws-model.log") == Has{"s3://models/none: no saved model is there"});
  CHECK(read("rclone-model.log") == Has{"far:models/none: no saved model is there"});
  CHECK(read("refused.log") == Has{"InvalidAccessKeyId"});
  CHECK_FALSE(read("refused.log") == Has{"pass 1"});
}

}  // namespace troupe::test
