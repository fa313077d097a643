#pragma once

// A packed record is a parsed record stored as bytes, in a RecordIO file or in the cache. Its
// description is the serialised pb::Input that it was parsed with. docs/stored-formats.md gives the
// layout.

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// The newest format version. Version 2 stores a table's numbers as they were written, and version
/// 3 adds histories, several labels, crosses and groups.
inline constexpr uint8_t kPackedVersion = 3;
/// Returns the oldest version that can hold records of this input.
uint8_t packed_version_for(const pb::Input& input);

bool is_packed(std::string_view bytes);
/// Returns the size of the line of text that a packed record came from.
uint32_t text_bytes_of(std::string_view packed);
/// Returns the description that a packed record carries, or "" if it carries none. Throws if the
/// record has another format version.
std::string_view description_in(std::string_view packed);
/// Returns the description of the records parsed with `input`: the serialised input, without the
/// settings that do not affect parsing. The input's float widths must be known.
std::string describe_records(pb::Input input);
/// Returns the input that a description stands for. Throws if the description is damaged.
pb::Input described_input(std::string_view description);

class RecordPacker {
 public:
  explicit RecordPacker(const pb::Input& input);

  /// Appends the packed form of `record` to `bytes`. If `described` is true, the packed record
  /// carries the description.
  void pack(const Record& record, uint32_t text_bytes, bool described, std::string& bytes) const;
  const std::string& description() const { return description_; }

 private:
  std::string description_;
  uint32_t mark_;
  uint8_t version_;
};

/// Unpacks packed records, and keeps only the slots that a job uses.
class RecordUnpacker {
 public:
  /// Throws if records with this `description` were parsed with other settings than `input`, or
  /// lack a slot that it uses.
  RecordUnpacker(const pb::Input& input, std::string_view description);

  /// Unpacks `bytes` into `record`, which must have been cleared. The record's label points into
  /// `bytes`. Throws if the bytes are damaged.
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
  /// The positions of the job's id slots and float slots among the stored ones.
  std::vector<size_t> id_slots_;
  std::vector<Floats> float_slots_;
  bool takes_all_ = false;
  bool lacks_weights_ = false;
  bool may_have_numbers_ = false;
  Record all_;
};

}  // namespace troupe
