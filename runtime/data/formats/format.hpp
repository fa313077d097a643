#pragma once

// This folder has one parser for each input format, and the code that the parsers share. A parser
// turns one line into one Record, or throws an Error that says what is wrong with the line. It
// never opens a file, and its caller adds the file's name and the line's number to the message. The
// table of all formats is in format.cpp.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/base/tokens.hpp"
#include "runtime/data/records/id_names.hpp"
#include "runtime/data/records/record.hpp"
#include "runtime/data/records/row_sample.hpp"
#include "runtime/data/records/schema.hpp"
#include "runtime/data/records/window.hpp"

namespace troupe {

/// Whether rows must have labels, as in training, or any labels are ignored, as in predicting.
enum class Labels { kRequired, kIgnored };

/// Turns lines of one format into records. Not thread-safe.
class Parser {
 public:
  virtual ~Parser() = default;

  /// Whether `line` is a record. Blank lines and comments, for example, are not.
  virtual bool holds_record(std::string_view line) const { return !trim(line).empty(); }
  /// Reads a file's header line, in a format that has one. Throws if the header does not fit the
  /// input.
  virtual void read_header(std::string_view /*line*/) {}
  /// Whether the record in `line` continues on the next line. It is called only in formats that
  /// have a header.
  virtual bool goes_on(std::string_view /*line*/) const { return false; }
  /// Parses `line` into `record`, which must have been cleared. Throws an Error that says what is
  /// wrong with a bad line.
  virtual void parse(std::string_view line, Record& record) = 0;
  /// Parses `line` for a scan, which needs only the record's label, its `float_counts` and the
  /// names to `collect`. A format can override it to do less work than `parse`.
  virtual void scan(std::string_view line, Record& record) { parse(line, record); }

  const Schema& schema() const { return schema_; }
  /// Makes `parse` add the words or entity names behind its ids to `names` from now on, if the
  /// format has any.
  void collect(Names* names) { names_ = names; }

 protected:
  explicit Parser(const pb::Input& input);
  Schema schema_;
  Names* names_ = nullptr;
};

/// A function that returns the first records of the training data, and throws if there are none.
using Sample = std::function<Window()>;

/// Describes an input format: how to make its parser, and how its files differ from others.
struct Format {
  std::string_view name;
  /// Whether labels are names, which a scan must collect, and not numbers.
  bool named_labels = false;
  /// Makes the format's parser. Throws if the input's options do not suit the format.
  std::unique_ptr<Parser> (*make_parser)(const pb::Input&, Labels) = nullptr;
  /// Guesses whether a line is in this format, so that messages can suggest a format. It may be
  /// null.
  bool (*resembles)(std::string_view line) = nullptr;
  /// The format-specific fields of pb::Input that this format accepts, separated by spaces.
  std::string_view options = {};
  /// Fills in the columns or slots that the input does not describe, and applies the column flags
  /// to them. It is null in formats that need neither.
  void (*describe)(pb::Input&, const Sample&) = nullptr;
  /// Whether files start with a header line. A file with a header is never cut into several tasks.
  bool has_header = false;
  bool has_labels = true;
  /// Whether labels may be names when the model is a classifier. Other models still need numbers.
  bool may_name_classes = false;
  /// Whether the format's ids are hashes of words or other names, which a saved model then stores.
  bool has_names = false;
  /// If this is not 0, a longer line is cut into several records. Each ends at the first white
  /// space after this many bytes.
  size_t record_bytes = 0;
  /// The model to assume for a command that trains none.
  std::string_view usual_model = "lr";
  /// The endings of file names that imply this format, separated by spaces.
  std::string_view extensions = {};
  /// Whether a new model learns from a sample of the rows how large the data and its values are.
  bool is_sampled = false;
  /// Does what `describe` does, for a format that needs rows from all over the data.
  void (*describe_table)(pb::Input&, const std::function<const RowSample&()>&) = nullptr;
  /// Whether the format's ids are hashes of categories, whose names a saved model then stores.
  bool has_categories = false;
  /// Whether this is one of the names of the table format. Under any of them, each file may be CSV,
  /// JSON lines or Parquet, and its first bytes say which.
  bool is_table = false;
};

/// Serves as a Format's `make_parser` for the parser class P.
template <class P>
std::unique_ptr<Parser> construct(const pb::Input& input, Labels labels) {
  return std::make_unique<P>(input, labels);
}

/// Registers a custom format. Call it before any job or node is started. The strings that `format`
/// views must stay alive.
void add_format(const Format& format);
/// Returns the format called `name`, or throws a UsageError that lists the formats. An empty name
/// gives a format that can find records, but not parse them.
const Format& find_format(std::string_view name);
std::string format_names();
/// Returns the first format that `line` resembles, or null if there is none.
const Format* guess_format(std::string_view line);

/// Returns the format that a file's name implies, or null if it implies none. The ending of a
/// compressed file is passed over.
const Format* format_of_file_name(std::string_view path);

/// Whether the label is a name, and need not be a number.
bool is_named_label(const Format& format, std::string_view label);
bool takes_option(const Format& format, std::string_view option);
/// Throws a UsageError if the input has an option that its format does not take.
void check_options(const pb::Input& input);
std::unique_ptr<Parser> make_parser(const pb::Input& input, Labels labels);
Schema schema_of(const pb::Input& input);

/// Returns, for each of `slots`, whether --use-slots selects it. Without that flag, all are
/// selected. Throws if the flag names a slot that does not exist.
std::vector<bool> choose_slots(const pb::Input& input, const std::vector<std::string>& slots);

}  // namespace troupe
