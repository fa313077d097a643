#include "runtime/data/codecs/snappy_frames.hpp"

#include <isa-l/crc.h>
#include <snappy.h>

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"

namespace troupe {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kStreamIdentifier = "\xff\x06\0\0sNaPpY"sv;
constexpr size_t kFrameContentBytes = 65536;

uint32_t masked_crc(std::string_view bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return std::rotr(~crc32_iscsi(data, static_cast<int>(bytes.size()), UINT32_MAX), 15) + 0xa282ead8;
}

void add_frame(std::string_view data, bool compressed, uint32_t crc, size_t limit,
               std::string& content) {
  size_t size = data.size();
  if (compressed && !snappy::GetUncompressedLength(data.data(), data.size(), &size))
    size = SIZE_MAX;
  if (size > kFrameContentBytes) throw Error("a Snappy frame has an impossible size");
  const size_t start = content.size();
  if (start + size > limit) throw Error("it unpacks to more than {} MiB", limit >> 20);
  content.resize(start + size);
  if (!compressed) {
    data.copy(&content[start], size);
  } else if (!snappy::RawUncompress(data.data(), data.size(), &content[start])) {
    throw Error("a Snappy frame cannot be unpacked");
  }
  if (masked_crc(std::string_view(content).substr(start)) != crc) {
    throw Error("a Snappy frame's checksum is wrong");
  }
}

}  // namespace

std::string frame_snappy(std::string_view bytes) {
  std::string frames(kStreamIdentifier);
  std::string packed;
  for (size_t start = 0; start < bytes.size(); start += kFrameContentBytes) {
    const std::string_view plain = bytes.substr(start, kFrameContentBytes);
    const bool pays =
        snappy::Compress(plain.data(), plain.size(), &packed) < plain.size() - plain.size() / 8;
    const std::string_view data = pays ? packed : plain;
    append_number(frames, static_cast<uint32_t>((4 + data.size()) << 8 | (pays ? 0 : 1)));
    append_number(frames, masked_crc(plain));
    frames += data;
  }
  return frames;
}

std::string unframe_snappy(std::string_view frames, size_t limit) {
  if (!frames.starts_with(kStreamIdentifier)) throw Error("its data is not a Snappy stream");
  std::string content;
  for (ByteCursor rest(frames); !rest.empty();) {
    const auto head = rest.number<uint32_t>();
    const uint32_t type = head & 0xff;
    ByteCursor body(rest.take(head >> 8));
    if (type >= 0x80) continue;
    if (type > 1) throw Error("a Snappy frame has the unknown type {}", type);
    const auto crc = body.number<uint32_t>();
    add_frame(body.rest(), type == 0, crc, limit, content);
  }
  return content;
}

std::string unframe_snappystream(std::string_view frames, size_t limit) {
  ByteCursor rest(frames);
  if (rest.take(7) != "snappy\0"sv) throw Error("its data is not a Snappy stream");
  std::string content;
  while (!rest.empty()) {
    const bool compressed = rest.number<uint8_t>() != 0;
    const uint16_t size = __builtin_bswap16(rest.number<uint16_t>());
    const uint32_t crc = __builtin_bswap32(rest.number<uint32_t>());
    add_frame(rest.take(size), compressed, crc, limit, content);
  }
  return content;
}

}  // namespace troupe
