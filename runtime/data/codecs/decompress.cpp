#include "runtime/data/codecs/decompress.hpp"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

using namespace std::string_view_literals;

bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"sv); }

/// Whether `start` begins with zstd's magic number, or with the skippable frame that pzstd writes
/// first.
bool is_zstd(std::string_view start) {
  return start.starts_with("\x28\xb5\x2f\xfd"sv) || start.starts_with("\x50\x2a\x4d\x18"sv);
}

/// A buffered source, whose bytes can be inspected before they are consumed.
class Buffered final : public Source {
 public:
  explicit Buffered(std::unique_ptr<Source> file) : file_(std::move(file)) {}

  /// Returns the buffered bytes without consuming them. There are at least `wanted` of them, unless
  /// the file ends first.
  std::span<char> peek(size_t wanted) {
    if (end_ - begin_ < wanted) {
      std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
      end_ -= std::exchange(begin_, 0);
    }
    while (end_ - begin_ < wanted && !ended_) {
      const size_t count = file_->read(std::span(buffer_).subspan(end_));
      end_ += count;
      ended_ = count == 0;
    }
    return std::span(buffer_).subspan(begin_, end_ - begin_);
  }

  void take(size_t count) { begin_ += count; }

  size_t read(std::span<char> out) override {
    if (begin_ == end_) return ended_ ? 0 : file_->read(out);
    const size_t count = std::min(out.size(), end_ - begin_);
    std::copy_n(buffer_.data() + begin_, count, out.data());
    take(count);
    return count;
  }

 private:
  std::unique_ptr<Source> file_;
  std::vector<char> buffer_ = std::vector<char>(65536);
  size_t begin_ = 0;
  size_t end_ = 0;
  bool ended_ = false;
};

/// The read loop that the gzip and zstd decoders share. A "member" is a gzip member or a zstd
/// frame.
class Decoder : public Source {
 public:
  Decoder(std::unique_ptr<Buffered> file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}

  size_t read(std::span<char> out) final {
    while (true) {
      // The decoder is given a member's header in one piece.
      const std::span<char> in = file_->peek(between_members_ ? 4096 : 1);
      if (in.empty() && between_members_) return 0;
      const Step step = decode(in, out);
      file_->take(step.taken);
      between_members_ = step.member_ended;
      if (step.written > 0) return step.written;
      if (in.empty() && !between_members_) fail("it ends too early");
    }
  }

 protected:
  struct Step {
    size_t taken;
    size_t written;
    bool member_ended;
  };
  virtual Step decode(std::span<char> in, std::span<char> out) = 0;

  [[noreturn]] void fail(std::string_view why) const {
    throw Error("{}: the compressed file is truncated or damaged: {}\n  copy or compress it again",
                path_, why);
  }

 private:
  std::unique_ptr<Buffered> file_;
  std::string path_;
  bool between_members_ = true;
};

class Gzip final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  Step decode(std::span<char> in, std::span<char> out) override {
    if (!in_member_) {
      // Tape archivers and some uploaders pad a file with zeros.
      if (in.front() == 0) return {1, 0, true};
      isal_inflate_init(&state_);
      state_.crc_flag = ISAL_GZIP;
    }
    state_.next_in = reinterpret_cast<uint8_t*>(in.data());
    state_.avail_in = static_cast<uint32_t>(in.size());
    state_.next_out = reinterpret_cast<uint8_t*>(out.data());
    state_.avail_out = static_cast<uint32_t>(out.size());
    const int status = isal_inflate(&state_);
    if (status == ISAL_INCORRECT_CHECKSUM) fail("its checksum is wrong");
    if (status < 0) fail("part of it is not valid gzip");
    in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
    return {in.size() - state_.avail_in, out.size() - state_.avail_out, !in_member_};
  }

  inflate_state state_{};
  bool in_member_ = false;
};

class Zstd final : public Decoder {
 public:
  Zstd(std::unique_ptr<Buffered> file, std::string path)
      : Decoder(std::move(file), std::move(path)) {
    // Allow the largest window that `zstd --long` can ask for.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);
  }

 private:
  Step decode(std::span<char> in, std::span<char> out) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(status) != 0) fail(ZSTD_getErrorName(status));
    return {input.pos, output.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

bool is_compressed(std::string_view start) { return is_gzip(start) || is_zstd(start); }

std::unique_ptr<Source> decompress(std::unique_ptr<Source> file, const std::string& path) {
  auto buffered = std::make_unique<Buffered>(std::move(file));
  const std::span<char> bytes = buffered->peek(4);
  const std::string_view start(bytes.data(), bytes.size());
  if (is_gzip(start)) return std::make_unique<Gzip>(std::move(buffered), path);
  if (is_zstd(start)) return std::make_unique<Zstd>(std::move(buffered), path);
  return buffered;
}

}  // namespace troupe
