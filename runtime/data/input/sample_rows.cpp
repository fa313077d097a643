#include "runtime/data/input/sample_rows.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/input/parquet_tasks.hpp"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {
namespace {

/// A large file is sampled in this many places.
constexpr uint64_t kPieces = 32;
constexpr uint64_t kReadForEachKept = SampleLimits().read_bytes / SampleLimits().kept_bytes;
/// If the size of a file's text cannot be known, it is assumed to be this many times what was read.
constexpr double kUnknownSize = 4;

class Sampler {
 public:
  Sampler(const Host& host, const pb::Input& input, SampleLimits limits)
      : host_(host), input_(input), limits_(limits) {}

  /// Samples up to `bytes` of a file's text. Returns how many it read.
  uint64_t add_file(pb::Task file, uint64_t bytes) {
    if (is_local_parquet(host_.disk, input_, file)) return add_parquet(file, bytes);
    const uint64_t rows_before = seen_;
    const bool is_local = input_.pipe().empty() && !file.remote();
    const bool in_pieces =
        is_local && file.file_bytes() > bytes + bytes / 8 && is_plain(file.path());
    TaskReader reader(host_, input_, file, Labels::kRequired, kInOrder);
    const uint64_t share = in_pieces ? bytes / kPieces : bytes;
    uint64_t read = add_rows(reader, reader, share);
    double times_larger = 1;
    if (in_pieces) {
      for (uint64_t piece = 1; piece < kPieces; ++piece) {
        file.set_begin(file.file_bytes() * piece / kPieces);
        // With no format, a reader does not take its first line for a header.
        TaskReader rest(host_, {}, file, Labels::kRequired, kInOrder);
        read += add_rows(rest, reader, share);
      }
      times_larger = static_cast<double>(file.file_bytes()) / static_cast<double>(read + 1);
    } else if (read >= share) {
      times_larger = is_local ? static_cast<double>(file.file_bytes()) /
                                    static_cast<double>(reader.take_file_bytes())
                              : kUnknownSize;
    }
    sample_.counted_all &= !in_pieces && read < share;
    estimate_ += static_cast<double>(seen_ - rows_before) * std::max(times_larger, 1.0);
    return read;
  }

  void note_failure(const Error& error) {
    sample_.counted_all = false;
    if (sample_.first_failure.empty()) sample_.first_failure = error.what();
  }

  /// `times_more_files` is the number of all files, divided by the number that were sampled.
  RowSample finish(double times_more_files) {
    std::ranges::sort(kept_, {}, &Kept::lot);
    for (Kept& kept : kept_) sample_.rows.push_back(std::move(kept.row));
    sample_.rows_in_all = static_cast<uint64_t>(estimate_ * times_more_files);
    sample_.counted_all &= times_more_files == 1;
    return std::move(sample_);
  }

 private:
  struct Kept {
    /// A random number that follows from the row's position. Rows with low lots are kept.
    uint64_t lot;
    uint32_t text_bytes;
    RowSample::Row row;
  };

  bool is_plain(const std::string& path) const {
    const std::string start = host_.disk.open(path, 0)->read_up_to(kRecordIoMagic.size());
    return start != kRecordIoMagic && can_be_read_from_middle(*host_.disk.open(path, 0));
  }

  /// Samples all of a Parquet file if its rows fit in `bytes`, and otherwise the starts of some of
  /// its row groups.
  uint64_t add_parquet(const pb::Task& file, uint64_t bytes) {
    const Tasks groups = parquet_tasks(host_.disk, file);
    if (groups.empty()) return 0;
    const uint64_t rows = groups.rbegin()->end_record();
    const uint64_t rows_before = seen_;
    const auto first = first_records(host_, input_, groups[0], 256);
    const bool fits = !first || rows <= bytes / (first->text_bytes / first->lines.size() + 1);
    const auto pieces = static_cast<int>(fits ? 1 : std::min<uint64_t>(groups.size(), kPieces));
    // Rows cost more to get here than from text, so no more are read than the sample can keep.
    const uint64_t share =
        fits ? bytes : bytes / kReadForEachKept / static_cast<uint64_t>(pieces) + 1;
    uint64_t read = 0;
    for (int piece = 0; piece < pieces; ++piece) {
      TaskReader reader(host_, input_, fits ? file : groups[piece * groups.size() / pieces],
                        Labels::kRequired, kInOrder);
      read += add_rows(reader, reader, share);
    }
    sample_.counted_all &= seen_ - rows_before == rows;
    estimate_ += static_cast<double>(rows);
    return fits ? read : bytes;
  }

  /// Offers the rows of `reader` until `bytes` of text have been read, and returns how many were.
  /// `head` is the reader of the file's start, which knows its header.
  uint64_t add_rows(TaskReader& reader, TaskReader& head, uint64_t bytes) {
    uint64_t read = 0;
    for (std::optional<Line> line; read < bytes && (line = reader.next_record());) {
      if (&reader != &head && !head.parser().text().holds_record(line->text)) continue;
      if (read == 0) {
        sample_.origins.push_back(reader.origin());
        sample_.origins.back().header = head.origin().header;
      }
      const uint32_t size = reader.text_bytes(*line) + 1;
      read += size;
      const uint64_t lot = mix(++seen_ * kGoldenRatio);
      if (lot <= highest_lot_)
        keep({lot, size, {std::string(line->text), sample_.origins.size() - 1, line->number}});
    }
    return read;
  }

  void keep(Kept kept) {
    kept_bytes_ += kept.text_bytes;
    kept_.push_back(std::move(kept));
    while (kept_.size() > 1 && (kept_.size() > limits_.rows || kept_bytes_ > limits_.kept_bytes)) {
      highest_lot_ -= highest_lot_ / 4;
      std::erase_if(kept_, [&](const Kept& some) { return some.lot > highest_lot_; });
      kept_bytes_ = 0;
      for (const Kept& some : kept_) kept_bytes_ += some.text_bytes;
    }
  }

  const Host& host_;
  const pb::Input& input_;
  SampleLimits limits_;
  RowSample sample_;
  std::vector<Kept> kept_;
  size_t kept_bytes_ = 0;
  uint64_t highest_lot_ = UINT64_MAX;
  uint64_t seen_ = 0;
  double estimate_ = 0;
};

}  // namespace

RowSample sample_rows(const Host& host, const pb::Input& input, const Tasks& files,
                      SampleLimits limits) {
  if (!input.pipe().empty() || std::ranges::any_of(files, &pb::Task::remote)) {
    limits.read_bytes = std::min<uint64_t>(limits.read_bytes, 16 << 20);
    limits.files = std::min(limits.files, 8);
  }
  Sampler sampler(host, input, limits);
  const int64_t chosen = std::min(files.size(), limits.files);
  uint64_t left = limits.read_bytes;
  for (int64_t i = 0; i < chosen; ++i) {
    const pb::Task& file = files[static_cast<int>(i * files.size() / chosen)];
    if (file.has_file_bytes() && file.file_bytes() == 0) continue;
    try {
      left -= std::min(
          left,
          sampler.add_file(file, std::max(left / static_cast<uint64_t>(chosen - i), kPieces)));
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      sampler.note_failure(error);
    }
  }
  return sampler.finish(
      chosen == 0 ? 1 : static_cast<double>(files.size()) / static_cast<double>(chosen));
}

}  // namespace troupe
