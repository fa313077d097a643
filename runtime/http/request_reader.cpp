#include "runtime/http/request_reader.hpp"

// Beast wrongly asserts when the five bytes of an empty chunked body come in pieces.
#define BOOST_DISABLE_ASSERTS
#include <boost/beast/http/basic_parser.hpp>
#include <charconv>

namespace troupe {
namespace {

namespace beast = boost::beast;

constexpr size_t kSmallReadBytes = 2 << 10;
constexpr size_t kBodyReadBytes = 32 << 10;
/// The most memory that a client gets by merely announcing a body.
constexpr uint64_t kTrustedBodyBytes = 256 << 10;
constexpr size_t kBodyPadding = 64;
/// Each header costs two strings, so many tiny ones would take far more memory than they had bytes.
constexpr size_t kMostHeaders = 100;

std::string_view from_beast(beast::string_view text) { return {text.data(), text.size()}; }

/// A percent sign that two hexadecimal digits do not follow stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(text.data() + at + 1, text.data() + at + 3, byte, 16).ptr ==
            text.data() + at + 3;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

/// A request that was written for a proxy has a whole URL as its target.
std::string_view without_authority(std::string_view target) {
  if (!target.starts_with("http://") && !target.starts_with("https://")) return target;
  const size_t path = target.find('/', target.find("//") + 2);
  return path == std::string_view::npos ? "/" : target.substr(path);
}

}  // namespace

/// Parses one request into its reader's `request_` and `wishes_`.
class RequestReader::Parser final : public beast::http::basic_parser<true> {
 public:
  explicit Parser(RequestReader& reader) : reader_(reader), request_(reader.request_) {
    header_limit(reader.limits_.head_bytes);
    body_limit(reader.limits_.body_bytes);
  }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb verb, Text method, Text target, int version,
                       Code& /*error*/) override {
    reader_.wishes_.head_only = verb == beast::http::verb::head;
    reader_.wishes_.is_http_1_0 = version == 10;
    request_.method = reader_.wishes_.head_only ? "GET" : from_beast(method);
    const std::string_view local = without_authority(from_beast(target));
    const size_t mark = local.find('?');
    request_.path = percent_decoded(local.substr(0, mark));
    if (mark != std::string_view::npos) request_.query = local.substr(mark + 1);
    request_.headers.reserve(8);
  }

  void on_field_impl(beast::http::field field, Text name, Text value, Code& error) override {
    // The fields that follow a chunked body are not headers.
    if (is_header_done()) return;
    using Field = beast::http::field;
    const auto is = [&](Text word) { return beast::iequals(value, word); };
    if (field == Field::transfer_encoding && !is("chunked"))
      error = beast::http::error::bad_transfer_encoding;
    if (field == Field::content_encoding && !is("identity")) is_encoded_ = true;
    if (field == Field::expect && is("100-continue"))
      reader_.wishes_.expects_continue = !reader_.wishes_.is_http_1_0;
    if (request_.headers.size() == kMostHeaders) error = beast::http::error::header_limit;
    request_.headers.emplace_back(from_beast(name), from_beast(value));
  }

  void on_header_impl(Code& error) override {
    reader_.wishes_.keep_alive = keep_alive();
    reader_.wishes_.body_bytes = content_length().value_or(0);
    if (!is_encoded_) return;
    reader_.fault_ = HttpFault::kEncodedBody;
    error = beast::http::error::bad_value;
  }

  void on_body_init_impl(const boost::optional<uint64_t>& bytes, Code& /*error*/) override {
    request_.body.reserve(std::min(bytes.value_or(0), kTrustedBodyBytes) + kBodyPadding);
  }

  size_t on_body_impl(Text bytes, Code& /*error*/) override {
    request_.body.reserve(request_.body.size() + bytes.size() + kBodyPadding);
    request_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  size_t on_chunk_body_impl(uint64_t /*left*/, Text bytes, Code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/,
                        Code& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*bytes*/, Text /*extensions*/, Code& /*error*/) override {}
  void on_finish_impl(Code& /*error*/) override {}

  RequestReader& reader_;
  HttpRequest& request_;
  bool is_encoded_ = false;
};

RequestReader::RequestReader(const HttpLimits& limits)
    : limits_(limits), parser_(std::make_unique<Parser>(*this)) {}

RequestReader::~RequestReader() = default;

std::span<char> RequestReader::room() {
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  const size_t wanted = end_ + (parser_->is_header_done() ? kBodyReadBytes : kSmallReadBytes);
  if (buffer_.size() < wanted) buffer_.resize(wanted);
  return std::span(buffer_).subspan(end_);
}

RequestReader::Progress RequestReader::advance() {
  while (has_unparsed_bytes() && !parser_->is_done()) {
    const bool was_in_head = !parser_->is_header_done();
    beast::error_code error;
    const size_t parsed =
        parser_->put(boost::asio::const_buffer(buffer_.data() + begin_, end_ - begin_), error);
    begin_ += parsed;
    if (was_in_head) parsed_head_bytes_ += parsed;
    if (error == beast::http::error::body_limit) return fail(HttpFault::kLargeBody);
    if (error == beast::http::error::header_limit || parsed_head_bytes_ > limits_.head_bytes)
      return fail(HttpFault::kLargeHead);
    if (!error) continue;
    if (error != beast::http::error::need_more) return Progress::kFailed;
    // Beast limits neither a head that comes in pieces, nor a chunk's header, nor the trailers.
    if ((was_in_head ? parsed_head_bytes_ : 0) + end_ - begin_ > limits_.head_bytes)
      return fail(HttpFault::kLargeHead);
    break;
  }
  if (parser_->is_done()) return Progress::kComplete;
  if (parser_->is_header_done()) return Progress::kInBody;
  return parser_->got_some() ? Progress::kInHead : Progress::kNothing;
}

void RequestReader::next() {
  // Assigning an empty request would keep the memory of the body.
  std::string().swap(request_.body);
  request_.headers.clear();
  request_.query.clear();
  wishes_ = {};
  parsed_head_bytes_ = 0;
  parser_ = std::make_unique<Parser>(*this);
  if (has_unparsed_bytes()) return;
  begin_ = end_ = 0;
  if (buffer_.size() >= kBodyReadBytes) buffer_ = std::vector<char>();
}

RequestReader::Progress RequestReader::fail(HttpFault fault) {
  fault_ = fault;
  return Progress::kFailed;
}

}  // namespace troupe
