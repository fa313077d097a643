#include "runtime/data/codecs/gzip_zstd.hpp"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

/// The read loop that the gzip and zstd decoders share. A "member" is a gzip member or a zstd
/// frame.
class Decoder : public Source {
 public:
  Decoder(std::unique_ptr<Lookahead> file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}

  size_t read(std::span<char> out) final {
    while (true) {
      // The decoder is given a member's header in one piece.
      const std::string_view in = file_->peek(between_members_ ? 4096 : 1);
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
  virtual Step decode(std::string_view in, std::span<char> out) = 0;

  [[noreturn]] void fail(std::string_view why) const {
    throw Error("{}: the compressed file is truncated or damaged: {}\n  copy or compress it again",
                path_, why);
  }

 private:
  std::unique_ptr<Lookahead> file_;
  std::string path_;
  bool between_members_ = true;
};

class Gzip final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  Step decode(std::string_view in, std::span<char> out) override {
    if (!in_member_) {
      // Tape archivers and some uploaders pad a file with zeros.
      if (in.front() == 0) return {1, 0, true};
      isal_inflate_init(&state_);
      state_.crc_flag = ISAL_GZIP;
    }
    // NOLINTNEXTLINE(*-const-cast): ISA-L only reads its input.
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(in.data()));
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
  Zstd(std::unique_ptr<Lookahead> file, std::string path)
      : Decoder(std::move(file), std::move(path)) {
    // Allow the largest window that `zstd --long` can ask for.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);
  }

 private:
  Step decode(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(status) != 0) fail(ZSTD_getErrorName(status));
    return {input.pos, output.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<Source> decode_gzip(std::unique_ptr<Lookahead> file, const std::string& path) {
  return std::make_unique<Gzip>(std::move(file), path);
}

std::unique_ptr<Source> decode_zstd(std::unique_ptr<Lookahead> file, const std::string& path) {
  return std::make_unique<Zstd>(std::move(file), path);
}

}  // namespace troupe
