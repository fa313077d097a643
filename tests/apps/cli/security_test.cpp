#include "runtime/net/framing.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(ClusterWorkspace, "nodes in separate network namespaces train over TLS") {
  if (!run_apart("namespaces.sh")) return;
  CHECK(read("open.log") == Has{"would let other machines in"});
  CHECK(read("plain.log") == Has{"--insecure"});
  CHECK(read("unshared.log") == Has{"a shard does not see the folder"});
  CHECK(read_json("result.json")["test"]["auc"] > 0.8);
  CHECK(read_json("status.json")["nodes"][1]["address"].get<std::string>() == Has{"10.9.0.2:"});
  CHECK(counts("m") == rows.times(2));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a wrong certificate or none is refused, and says why") {
  output(R"(
    TLS=$(certificates ours); FOREIGN=$(certificates theirs); PLAIN=$MASTER; MASTER+=" $TLS"
    master 1 $TLS; shard 0; worker w; await has_nodes 3
    start foreign troupe node --role trainer $PLAIN $FOREIGN
    start forged troupe stop $PLAIN $FOREIGN --tls-ca ours/ca.pem
    start plain troupe stop $PLAIN
    start lacking troupe stop $PLAIN --tls-ca ours/ca.pem
    start missing troupe node --role master $TLS --tls-cert nowhere.pem
    start mismatched troupe node --role master $TLS --tls-key theirs/node.key
    for name in foreign forged plain missing mismatched; do ends_with 1 $name; done
    ends_with 2 lacking
    openssl s_client -connect $HOST:7000 -quiet </dev/null >anonymous.out 2>&1 || true
    troupe train $JOB $MASTER
    start open troupe node --role master --listen $HOST:7001; await test -s open.out
    start eager troupe status --master $HOST:7001 $TLS; ends_with 1 eager)");
  CHECK(read("foreign.log") == Has{"certificate verify failed"});
  CHECK(read("forged.log") == Has{"TLS failed"});
  CHECK(read("plain.log") == Has{"it needs TLS"});
  CHECK(read("lacking.log") == Has{"TLS needs all of"});
  CHECK(read("missing.log") == Has{"nowhere.pem: No such file"});
  CHECK(read("mismatched.log") == Has{"--tls-key theirs/node.key"});
  CHECK(read("anonymous.out") == Has{"certificate required"});
  CHECK(read("eager.log") == Has{"does not speak TLS"});
  CHECK_FALSE(read("master.log") == Has{"has left"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "stray bytes and silent connections do a node no harm") {
  write("greeting", greeting());
  for (const std::string tls : {"", "$(certificates tls)"}) {
    const auto ticks = lines("TLS=" + tls + R"sh(; MASTER+=" $TLS"
      master 1 $TLS; shard 0; worker w; await has_nodes 3
      start job troupe train $JOB $MASTER --passes 5 --output m
      # The node may hang up at any point. The rest is then discarded, so that its writer succeeds.
      send() { { cat 2>/dev/null || cat >/dev/null; } >/dev/tcp/${address/:/\/}; }
      for address in $HOST:7000 $(cat shard0.out w.out); do
        send </dev/null
        printf 'GET / HTTP/1.0\r\n\r\n' | send
        head -c 32 /dev/zero | send
        for _ in $(seq 20); do head -c 100000 /dev/urandom | send; done
        for frame in '\xff\xff\xff\xff' '\xff\xff\xff\x1fabc' '\0\0\0\0\0\0\0\0' '\1\0\0\0x' \
            '\4\0\0\0\0\0\0\0' '\5\0\0\0\xff\xff\xff\xffx'; do
          { cat greeting; printf "$frame"; } | send
        done
      done
      for _ in $(seq 300); do exec {silent}<>/dev/tcp/$HOST/7000; done
      ends_with 0 job
      has_nodes 3
      for pid in $master $shard0 $w; do cpu_ticks $pid; done; sleep 1
      for pid in $master $shard0 $w; do cpu_ticks $pid; done)sh");
    // A node that busy-waits would use a hundred ticks in that second.
    for (size_t i = 0; i < 3; ++i) CHECK(std::stoi(ticks.at(i + 3)) - std::stoi(ticks[i]) < 20);
    CHECK(counts("m") == rows.times(5));
    CHECK_FALSE(read("master.log") == Has{"has left"});
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a node runs a job's pipe command only if it is allowed to") {
  output(R"(
    cluster 1 1
    start refused troupe train $JOB $MASTER --pipe 'touch ran; cat'; ends_with 1 refused
    kill $worker0; ends_with 0 worker0
    worker picky --allow-only-pipe cat
    start other troupe train $JOB $MASTER --pipe 'touch ran; cat'; ends_with 1 other
    test ! -e ran
    troupe train $JOB $MASTER --pipe cat
    kill $picky; ends_with 0 picky
    worker trusting --allow-pipe
    troupe train $JOB $MASTER --pipe 'touch ran; cat')");
  CHECK(read("refused.log") == Has{"--allow-pipe"});
  CHECK(read("other.log") == Has{"--allow-pipe"});
  CHECK(exists("ran"));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "over TLS only the health probe needs no client certificate") {
  if (!run_apart("https.sh")) return;
  CHECK(read("trusted") == Has{"troupe_node_"});
  CHECK(read("health") == "ok\n200\nok\n200\n");
  std::string refusals;
  for (int page = 0; page < 5; ++page) refusals += "a client certificate is required\n403\n";
  CHECK(read("strangers") == refusals);
  CHECK(read("forged") == "000\n");
  CHECK(read("unhealthy") == "no answer\n503\n");
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "a health probe is answered while silent connections stay open") {
  // A server that gave each connection a thread would get to the probe only after closing these.
  CHECK(output(R"sh(
    master 1 --http $HOST:8000; await test -s master.out
    for _ in $(seq 300); do exec {silent}<>/dev/tcp/$HOST/8000; printf 'GET /hea' >&$silent; done
    curl --noproxy '*' -fsS http://$HOST:8000/healthz
    printf 'lthz HTTP/1.1\r\n\r\n' >&$silent; tail -n 1 <&$silent)sh") == "ok\nok\n");
}

TEST_CASE_FIXTURE(ClusterWorkspace, "an intermediate authority works, and its sibling is refused") {
  output(R"sh(
    certificates root >flags
    for name in ours theirs; do
      mkdir $name
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=$name \
        -CA root/ca.pem -CAkey root/ca.key -keyout $name/ca.key -out $name/ca.pem
      certificates $name >$name/flags
      cat $name/node.pem $name/ca.pem >$name/chain.pem
    done
    master 1 $(<ours/flags); await test -s master.out
    troupe status $MASTER $(<ours/flags)
    troupe status $MASTER $(<ours/flags) --tls-cert ours/chain.pem
    start sibling troupe status $MASTER $(<theirs/flags) --tls-cert theirs/chain.pem --tls-ca ours/ca.pem
    ends_with 1 sibling
    start rooted troupe node --role master --listen $HOST:7001 $(<ours/flags) \
      --tls-ca root/ca.pem --tls-cert ours/chain.pem
    await test -s rooted.out
    troupe status --master $HOST:7001 $(<flags))sh");
  CHECK(read("sibling.log") == Has{"TLS failed"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "an expired certificate is named at the start") {
  const std::string node = "troupe node --role master $(certificates tls) ";
  output(R"(certificates tls >flags
    for name in node ca; do
      openssl x509 -in tls/$name.pem -key tls/$name.key -days -1 -out old-$name.pem
    done
    cat old-ca.pem tls/ca.pem >both.pem
    master 1 $(<flags) --tls-ca both.pem; await test -s master.out)");
  CHECK(read("master.log") ==
        Has{"--tls-ca both.pem: the certificate \"/CN=troupe ca\" expired on"});
  CHECK(error(node + "--tls-cert old-node.pem") ==
        Has{"--tls-cert old-node.pem: the certificate \"/CN=troupe node\" expired on"});
  CHECK(error(node + "--tls-ca old-ca.pem") == Has{"--tls-ca old-ca.pem: the certificate"});
  CHECK(error("certificates tls 'other=a,b;c'", 2) == Has{"\"b;c\" is not a host name"});
}

}  // namespace troupe::test
