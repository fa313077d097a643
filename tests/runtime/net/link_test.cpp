#include "runtime/net/link.hpp"

#include "runtime/base/little_endian.hpp"
#include "runtime/base/random.hpp"
#include "runtime/net/framing.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// Feeds `bytes` to a FrameReader in pieces of random sizes. Returns the frames, or else the reason
/// why the reader hung up.
std::vector<std::string> frames_in(std::string_view bytes, uint64_t seed = 0) {
  FrameReader reader;
  std::vector<std::string> frames;
  for (Random random{seed}; !bytes.empty();) {
    const std::span<char> room = reader.room();
    const size_t size = bytes.copy(
        room.data(), std::min<size_t>(room.size(), 1 + random.below(1 << random.below(18))));
    bytes.remove_prefix(size);
    if (const auto hangup = reader.add(size)) return {hangup->reason};
    while (const auto frame = reader.next()) frames.emplace_back(*frame);
  }
  return frames;
}

}  // namespace

TEST_CASE("frames come out whole however the bytes are cut") {
  const std::vector<std::string> frames{"a", std::string(300'000, 'b'), "cd",
                                        std::string(65'532, 'e')};
  std::string bytes = greeting();
  for (const std::string& frame : frames) {
    append_number(bytes, uint32_t{0});
    append_number(bytes, static_cast<uint32_t>(frame.size()));
    bytes += frame;
  }
  for (uint64_t seed = 0; seed < 30; ++seed) CHECK((frames_in(bytes, seed) == frames));
}

TEST_CASE("a greeting from another program or version is refused by name") {
  CHECK(frames_in("GET")[0] == "it is not troupe");
  CHECK(frames_in(greeting().replace(7, 5, "9.9.9"))[0] == Has{"it is \"troupe 9.9.9 wire"});
  CHECK(error_of([] { frames_in(greeting() + "\xff\xff\xff\xff"); }) == Has{"4294967295 bytes"});
}

TEST_CASE("an announced length takes no memory before its bytes come") {
  FrameReader reader;
  for (const std::string& bytes : {greeting(), std::string("\xff\xff\xff\x1f")}) {
    REQUIRE_FALSE(reader.add(bytes.copy(reader.room().data(), bytes.size())));
  }
  CHECK_FALSE(reader.next());
  CHECK(reader.room().size() < 1 << 20);
}

TEST_CASE("every request gets its reply, a refusal, or the hangup") {
  TcpTransport transport({});
  const Address address = transport.bind({"127.0.0.1", 0});
  transport.serve([](const auto& connection) {
    const auto link = std::make_shared<Link>(connection);
    Link::start(link, [link](const Arrival& request) {
      if (request.call == 1) link->reply(request.call, pb::Ready());
      if (request.call == 2) link->refuse(request.call, {"not now", ErrorCode::kSendAgain});
      if (request.call == 4) link->connection().close();
    });
  });
  const auto link = Link::dial(transport, address);
  const auto ask = [&] { return link->ask<pb::Ready>(pb::Describe()); };
  CHECK(error_of([&] { ask().get(); }) == "no error");
  const Refusal refusal = refusal_of([&] { ask().get(); });
  CHECK(refusal.message == "not now");
  CHECK(refusal.code == ErrorCode::kSendAgain);
  auto held = ask();
  CHECK_THROWS_AS(ask().get(), LinkError);
  CHECK_THROWS_AS(held.get(), LinkError);
  CHECK_THROWS_AS(ask().get(), LinkError);
}

TEST_CASE("an address is a host and a port") {
  CHECK(Address::parse("[::1]:80").host == "::1");
  CHECK(Address::parse("[::1]:80").text() == "[::1]:80");
  for (const char* wrong : {"a", ":80", "a:", "a:65536", "::1:80", "http://a:80"}) {
    CHECK_THROWS_AS(Address::parse(wrong), UsageError);
  }
}

}  // namespace troupe::test
