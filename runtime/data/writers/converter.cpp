#include "runtime/data/writers/converter.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

class RecordIoConverter final : public Converter {
 public:
  RecordIoConverter(const pb::Input& input, Compressor compressor, uint32_t chunk_records)
      : packer_(input), compressor_(compressor), chunk_records_(chunk_records) {}

  void begin_file(std::unique_ptr<Sink> file) override {
    writer_.emplace(std::move(file), compressor_, kChunkBytes);
    records_ = 0;
  }

  // The first record of each chunk carries the description, so a task can be read without any other
  // part of the file.
  void write(const Record& record, uint32_t text_bytes) override {
    bytes_.clear();
    packer_.pack(record, text_bytes, false, bytes_);
    if (records_ == chunk_records_ || writer_->starts_chunk(bytes_.size())) {
      writer_->end_chunk();
      records_ = 0;
      bytes_.clear();
      packer_.pack(record, text_bytes, true, bytes_);
    }
    writer_->write(bytes_);
    ++records_;
  }

  void end_file() override { writer_->finish(); }

 private:
  static constexpr size_t kChunkBytes = size_t{1} << 20;

  RecordPacker packer_;
  Compressor compressor_;
  uint32_t chunk_records_;
  std::optional<RecordIoWriter> writer_;
  uint32_t records_ = 0;
  std::string bytes_;
};

class MultiSlotConverter final : public Converter {
 public:
  explicit MultiSlotConverter(const pb::Input& input)
      : schema_(schema_of(input)), coder_(schema_.classes) {}

  void begin_file(std::unique_ptr<Sink> file) override { file_ = std::move(file); }

  void write(const Record& record, uint32_t /*text_bytes*/) override {
    if (record.importance != 1 ||
        std::ranges::any_of(record.weights, [](float w) { return w != 1; })) {
      throw Error(
          "MultiSlot cannot store a feature's value or a row's weight\n  pass --to recordio "
          "instead");
    }
    append_multislot(schema_, record, label_of(record), text_);
    text_ += '\n';
    if (text_.size() > size_t{1} << 20) file_->write(std::exchange(text_, {}));
  }

  void end_file() override {
    file_->write(std::exchange(text_, {}));
    file_->sync();
  }

 private:
  /// Returns the label to write for `record`. Paddle does not accept negative labels, so -1 becomes
  /// 0.
  std::string label_of(const Record& record) {
    if (record.label.empty() || record.label.find(' ') < record.label.size() ||
        record.label.find(kLabelSeparator) < record.label.size()) {
      throw Error("MultiSlot needs exactly one label in each row\n  pass --to recordio instead");
    }
    if (!schema_.classes.empty()) return std::to_string(coder_.encode(record.label));
    const std::string label = canonical_label(record.label);
    has_zero_ |= label == "0";
    has_minus_one_ |= label == "-1";
    if (has_zero_ && has_minus_one_) {
      throw Error(
          "the data has both the labels -1 and 0, and MultiSlot would store both as 0\n  pass --to "
          "recordio instead");
    }
    return label == "-1" ? "0" : label;
  }

  Schema schema_;
  LabelCoder coder_;
  std::unique_ptr<Sink> file_;
  std::string text_;
  bool has_zero_ = false;
  bool has_minus_one_ = false;
};

}  // namespace

std::unique_ptr<Converter> to_recordio(const pb::Input& input, Compressor compressor,
                                       uint32_t chunk_records) {
  return std::make_unique<RecordIoConverter>(input, compressor, chunk_records);
}

std::unique_ptr<Converter> to_multislot(const pb::Input& input) {
  return std::make_unique<MultiSlotConverter>(input);
}

pb::DataFeedDesc multislot_feed(const pb::Input& input) {
  pb::DataFeedDesc feed;
  feed.set_name("MultiSlotDataFeed");
  const auto add = [&](const std::string& name, const char* type) -> pb::Slot& {
    pb::Slot& slot = *feed.mutable_multi_slot_desc()->add_slots();
    slot.set_name(name);
    slot.set_type(type);
    slot.set_is_used(true);
    return slot;
  };
  const Schema schema = schema_of(input);
  for (const std::string& name : schema.id_slots) add(name, "uint64");
  for (const FloatSlot& floats : schema.float_slots) {
    pb::Slot& slot = add(floats.name, "float");
    slot.set_is_dense(true);
    slot.add_shape(static_cast<int32_t>(floats.width));
  }
  const auto& slots = feed.multi_slot_desc().slots();
  const bool is_taken = std::ranges::count(slots, "label", &pb::Slot::name) > 0;
  add(is_taken ? input.label() : "label", "uint64");
  return feed;
}

}  // namespace troupe
