#include "runtime/data/events/history_writer.hpp"

namespace troupe {
namespace {

class ChecksumSink final : public Sink {
 public:
  ChecksumSink(std::unique_ptr<Sink> sink, Checksum& checksum)
      : sink_(std::move(sink)), checksum_(checksum) {}

  void write(std::string_view bytes) override {
    checksum_.add(bytes);
    sink_->write(bytes);
  }
  void sync() override { sink_->sync(); }

 private:
  std::unique_ptr<Sink> sink_;
  Checksum& checksum_;
};

}  // namespace

HistoryWriter::HistoryWriter(Disk& disk, const pb::Input& input, const LossNeeds& needs,
                             std::string folder)
    : disk_(disk),
      input_(input),
      item_slot_(schema_of(input).item_slot.value()),
      history_slot_(schema_of(input).history_slot.value()),
      every_position_(needs.every_position),
      length_(needs.history_length == 0 ? kMaxHistory : needs.history_length),
      folder_(std::move(folder)) {}

std::string HistoryWriter::path_of(EventPart part, std::string_view ending) const {
  constexpr std::array kNames{"past", "train", "valid", "test"};
  return join_path(folder_,
                   fmt::format("histories-{}-{}", kNames.at(static_cast<size_t>(part)), ending));
}

void HistoryWriter::add(const SortedEvents::Entry& event) {
  if (event.starts_user || sequence_.size() > kMaxHistory) write_sequence();
  if (event.starts_user) {
    for (Part& part : parts_) part.history.clear();
  }
  const uint64_t item = event.record.ids_in(item_slot_)[0];
  const std::vector<uint64_t>& history = part_of(event.part).history;
  if (event.part == EventPart::kTrain && every_position_) {
    if (sequence_.empty() && !history.empty()) sequence_.push_back(history.back());
    sequence_.push_back(item);
    last_trained_ = event.record;
  } else if (event.part != EventPart::kPast) {
    record_ = event.record;
    // A test needs all the items that the user has had, to leave them out of the ranking.
    write(event.part, newest(history, event.part == EventPart::kTrain ? length_ : kMaxHistory));
  }
  for (Part& part : std::span(parts_).subspan(static_cast<size_t>(event.part)))
    remember(item, part.history);
}

void HistoryWriter::write_sequence() {
  // The cuts are counted from the end, so that the newest events have the most before them.
  for (std::span<const uint64_t> rest = sequence_; rest.size() > 1;) {
    const std::span<const uint64_t> history = newest(rest.first(rest.size() - 1), length_);
    set_slot(record_ = last_trained_, item_slot_, rest.last(1));
    write(EventPart::kTrain, history);
    rest = rest.first(rest.size() - history.size());
  }
  sequence_.clear();
}

void HistoryWriter::write(EventPart part, std::span<const uint64_t> history) {
  Part& own = part_of(part);
  if (!own.file) {
    own.file = to_recordio(input_, Compressor::kNone, UINT32_MAX);
    own.file->begin_file(
        std::make_unique<ChecksumSink>(disk_.create(path_of(part, "draft")), own.checksum));
  }
  set_slot(record_, history_slot_, history);
  own.file->write(record_,
                  static_cast<uint32_t>(8 * (record_.ids.size() + record_.numbers.size())));
}

std::optional<std::string> HistoryWriter::finish(EventPart part) {
  write_sequence();
  Part& own = part_of(part);
  if (!own.file) return std::nullopt;
  own.file->end_file();
  own.file = nullptr;
  const std::string draft = path_of(part, "draft");
  std::string path = path_of(part, fmt::format("{:016x}", own.checksum.value()));
  disk_.info(path) ? disk_.remove(draft) : disk_.rename(draft, path);
  return path;
}

}  // namespace troupe
