#include "runtime/http/request_reader.hpp"

#include "runtime/http/response_head.hpp"
#include "runtime/http/turn_queue.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

using ReadProgress = RequestReader::Progress;

/// Gives `bytes` to the reader in pieces, until the request is complete or has failed.
ReadProgress read_in_pieces(RequestReader& reader, std::string_view bytes, size_t piece) {
  ReadProgress progress = reader.advance();
  while (!bytes.empty() && progress < ReadProgress::kComplete) {
    const std::span<char> room = reader.room();
    const size_t count = bytes.copy(room.data(), std::min(piece, room.size()));
    bytes.remove_prefix(count);
    reader.add(count);
    progress = reader.advance();
  }
  return progress;
}

}  // namespace

TEST_CASE("an HTTP request reads the same however its bytes are divided") {
  const std::string head = "POST /a%20b%3Ac%zz%4?page&x=1 HTTP/1.1\r\nX-Name: Lyon\r\n";
  const std::vector<std::pair<std::string, std::string>> bodies = {
      {"Content-Length: 5\r\n\r\nhello", "hello"},
      {"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\nLate: 1\r\n\r\n",
       "hello"},
      {"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n", ""},
      {"\r\n", ""}};
  const HttpLimits limits;
  RequestReader reader(limits);
  for (const auto& body : bodies) {
    for (size_t piece = 1; piece < 130; ++piece, reader.next()) {
      REQUIRE(read_in_pieces(reader, head + body.first, piece) == ReadProgress::kComplete);
      const HttpRequest& request = reader.request();
      CHECK(request.path == "/a b:c%zz%4");
      CHECK(request.body == body.second);
      CHECK((request.body.empty() || request.body.capacity() >= request.body.size() + 64));
      CHECK((request.header("x-name") == "Lyon" && !request.header("Late")));
      CHECK((request.has_parameter("page") && request.has_parameter("x")));
      CHECK_FALSE(request.has_parameter("pag"));
    }
  }
}

TEST_CASE("an HTTP request that is invalid or too large fails however its bytes are divided") {
  const std::string post = "POST / HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  std::string many_headers = post;
  std::string long_headers = post;
  for (int i = 0; i < 101; ++i) many_headers += "a:b\r\n";
  for (int i = 0; i < 20; ++i) long_headers += "a:" + std::string(60, 'b') + "\r\n";
  const std::vector<std::pair<std::string, HttpFault>> cases = {
      {"hello\r\n\r\n", HttpFault::kMalformed},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", HttpFault::kMalformed},
      {post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", HttpFault::kMalformed},
      {post + "Transfer-Encoding: gzip\r\n\r\n", HttpFault::kMalformed},
      {chunked + "x\r\n", HttpFault::kMalformed},
      {post + "Content-Encoding: gzip\r\n\r\n", HttpFault::kEncodedBody},
      {post + "Content-Length: 11\r\n\r\n", HttpFault::kLargeBody},
      {chunked + "6\r\nabcdef\r\n5\r\n", HttpFault::kLargeBody},
      {"GET /" + std::string(1000, 'a'), HttpFault::kLargeHead},
      {many_headers + "\r\n", HttpFault::kLargeHead},
      {long_headers + "\r\n", HttpFault::kLargeHead},
      {chunked + "1;" + std::string(1000, 'a'), HttpFault::kLargeHead}};
  const HttpLimits limits{.head_bytes = 1000, .body_bytes = 10};
  for (const auto& bad : cases) {
    for (const size_t piece : {1, 7, 100, 5000}) {
      RequestReader reader(limits);
      CAPTURE(bad.first);
      CHECK(read_in_pieces(reader, bad.first, piece) == ReadProgress::kFailed);
      CHECK(reader.fault() == bad.second);
    }
  }
}

TEST_CASE("any text is safe in an HTTP error or header") {
  CHECK(Json::parse(http_error(400, "\"a\"\n\xff").body)["error"] == "\"a\"\n\xef\xbf\xbd");
  std::string head;
  write_response_head({.headers = {{"Name", "a\r\nOther: b"}}}, {}, "", head);
  CHECK(head == Has{"\r\nName: a  Other: b\r\n\r\n"});
}

TEST_CASE("HTTP requests are turned away at once before those that wait become overdue") {
  const auto at = [](int milliseconds) { return Time(std::chrono::milliseconds(milliseconds)); };
  TurnQueue<int> turns(3, std::chrono::milliseconds(100));
  CHECK(turns.push(1, at(0)));
  CHECK(turns.push(2, at(50)));
  CHECK_FALSE(turns.push(3, at(51)));
  CHECK_FALSE(turns.has_overdue(at(100)));
  CHECK(turns.has_overdue(at(101)));
  CHECK(turns.pop() == 1);
  CHECK((turns.push(4, at(60)) && turns.push(5, at(60))));
  CHECK_FALSE(turns.push(6, at(60)));
}

}  // namespace troupe::test
