#include "runtime/net/link.hpp"

#include <thread>

#include "runtime/base/little_endian.hpp"
#include "runtime/base/random.hpp"
#include "runtime/net/framing.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// Feeds `bytes` to a FrameReader in pieces of random sizes. Returns the head and the payload of
/// each frame, or else the reason why the reader hung up.
std::vector<std::string> frames_in(std::string_view bytes, uint64_t seed = 0) {
  FrameReader reader;
  std::vector<std::string> frames;
  for (Random random{seed}; !bytes.empty();) {
    const std::span<char> room = reader.room();
    const size_t size = bytes.copy(
        room.data(), std::min<size_t>(room.size(), 1 + random.below(1 << random.below(18))));
    bytes.remove_prefix(size);
    if (const auto hangup = reader.add(size)) return {hangup->reason};
    while (const auto frame = reader.next()) {
      frames.emplace_back(frame->head);
      frames.emplace_back(frame->payload.bytes());
    }
  }
  return frames;
}

std::string sizes_of_frame(size_t head, size_t payload) {
  std::string bytes;
  append_number(bytes, static_cast<uint32_t>(head));
  append_number(bytes, static_cast<uint32_t>(payload));
  return bytes;
}

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  std::ranges::generate(
      bytes, [random = Random{count}]() mutable { return static_cast<char>(random.next()); });
  return bytes;
}

Payload payload_of(std::string_view bytes) {
  PayloadWriter writer;
  writer.append(std::span(bytes));
  return writer.finish();
}

}  // namespace

TEST_CASE("frames come out whole however the bytes are cut") {
  std::vector<std::string> frames;
  std::string bytes = greeting();
  for (const auto& [head, payload] : std::vector<std::pair<size_t, size_t>>{
           {1, 0}, {300'000, 0}, {2, 3}, {65'528, 1}, {7, 9'000'001}, {200'000, 70'000}, {1, 40}}) {
    frames.insert(frames.end(), {random_bytes(head), random_bytes(payload)});
    bytes +=
        sizes_of_frame(0, 0) + sizes_of_frame(head, payload) + frames.end()[-2] + frames.back();
  }
  for (uint64_t seed = 0; seed < 30; ++seed) CHECK((frames_in(bytes, seed) == frames));
}

TEST_CASE("a greeting from another program or version is refused by name") {
  CHECK(frames_in("GET")[0] == "it is not troupe");
  CHECK(frames_in(greeting().replace(7, 5, "9.9.9"))[0] == Has{"it is \"troupe 9.9.9 wire"});
  CHECK(error_of([] { frames_in(greeting() + sizes_of_frame(UINT32_MAX, 0)); }) ==
        Has{"4294967295 bytes"});
  CHECK(error_of([] { frames_in(greeting() + sizes_of_frame(1, 512 << 20)); }) ==
        Has{"536870913 bytes"});
}

TEST_CASE("an announced length takes no memory before its bytes come") {
  FrameReader reader;
  for (const std::string& bytes : {greeting(), sizes_of_frame(0x1fffffff, 0)}) {
    REQUIRE_FALSE(reader.add(bytes.copy(reader.room().data(), bytes.size())));
  }
  CHECK_FALSE(reader.next());
  CHECK(reader.room().size() < 1 << 20);
}

TEST_CASE("an announced payload takes memory only as its bytes come") {
  FrameReader reader;
  for (const std::string& bytes : {greeting(), sizes_of_frame(1, 0x1ffffff0) + "h"}) {
    REQUIRE_FALSE(reader.add(bytes.copy(reader.room().data(), bytes.size())));
  }
  for (size_t arrived = 0; arrived < 40 << 20;) {
    REQUIRE_FALSE(reader.next());
    const size_t room = reader.room().size();
    REQUIRE(room <= std::max(arrived, FrameReader::kTrustedBytes));
    REQUIRE_FALSE(reader.add(room));
    arrived += room;
  }
}

TEST_CASE("payloads from many threads arrive whole and in each thread's order") {
  constexpr size_t kSenders = 4;
  const std::vector<std::string> texts{random_bytes(1), random_bytes(70'001), "",
                                       random_bytes(6'000'000), random_bytes(900)};
  for (const size_t threads : {1, 3}) {
    TcpTransport transport({});
    transport.use_threads(threads);
    const Address address = transport.bind({"127.0.0.1", 0});
    transport.serve([](const auto& connection) {
      const auto link = std::make_shared<Link>(connection);
      Link::start(link, [link, count = 0U](const Arrival& request) mutable {
        pb::Credit arrived;
        arrived.set_runs(++count);
        if (!request.hangup) link->reply(request.call, arrived, request.payload);
      });
    });
    const std::array links{Link::dial(transport, address), Link::dial(transport, address)};
    std::atomic<size_t> right = 0;
    const auto send_all = [&](Link& link) {
      std::vector<std::future<WithPayload<pb::Credit>>> echoes;
      echoes.reserve(texts.size());
      for (const std::string& text : texts)
        echoes.push_back(link.ask<WithPayload<pb::Credit>>(pb::Describe(), payload_of(text)));
      uint32_t last = 0;
      for (size_t i = 0; i < texts.size(); ++i) {
        const auto [head, payload] = echoes[i].get();
        if (payload.bytes() == texts[i] && std::exchange(last, head.runs()) < head.runs()) ++right;
      }
    };
    {
      std::vector<std::jthread> senders(kSenders);
      for (size_t i = 0; i < kSenders; ++i)
        senders[i] = std::jthread(send_all, std::ref(*links[i % 2]));
    }
    CHECK(right == kSenders * texts.size());
  }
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
