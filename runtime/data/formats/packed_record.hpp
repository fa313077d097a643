#pragma once

// A parsed record as bytes, for RecordIO files and the cache; see docs/stored-formats.md.

#include "runtime/data/formats/format.hpp"

namespace troupe {

inline constexpr uint8_t kPackedVersion = 1;

bool is_packed(std::string_view bytes);
/// The size of the line that a packed record came from.
uint32_t text_bytes_of(std::string_view packed);
/// The description that a packed record carries, or nothing.
std::string_view description_in(std::string_view packed);
/// The part of an input that decides what its records come to. Its float widths must be known.
std::string describe_records(pb::Input input);
/// The reverse. Throws if it is damaged.
pb::Input described_input(std::string_view description);

class RecordPacker {
 public:
  explicit RecordPacker(const pb::Input& input);

  /// Adds it to `bytes`. If it is `described`, it carries the description.
  void pack(const Record& record, uint32_t text_bytes, bool described, std::string& bytes) const;
  const std::string& description() const { return description_; }

 private:
  std::string description_;
  uint32_t mark_;
};

/// Gives a job the slots that it uses of packed records.
class RecordUnpacker {
 public:
  /// Throws if records of that description cannot serve as `input`.
  RecordUnpacker(const pb::Input& input, std::string_view description);

  /// Fills a cleared record, whose label views `bytes`. Throws if they are damaged.
  void unpack(std::string_view bytes, Record& record);

 private:
  struct Floats {
    size_t first;
    uint32_t count;
  };

  void unpack_all(std::string_view bytes, Record& record) const;

  uint32_t mark_;
  size_t stored_id_slots_ = 0;
  size_t stored_floats_ = 0;
  /// Where the job's slots are among the stored ones.
  std::vector<size_t> id_slots_;
  std::vector<Floats> float_slots_;
  bool takes_all_ = false;
  Record all_;
};

}  // namespace troupe
