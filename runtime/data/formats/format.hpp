#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/base/tokens.hpp"
#include "runtime/data/records/id_names.hpp"
#include "runtime/data/records/record.hpp"
#include "runtime/data/records/schema.hpp"
#include "runtime/data/records/window.hpp"

namespace troupe {

enum class Labels { kRequired, kIgnored };

/// Turns lines of one format into records. Not thread-safe.
class Parser {
 public:
  virtual ~Parser() = default;

  /// False for what stands between records, such as blank lines and comments.
  virtual bool holds_record(std::string_view line) const { return !trim(line).empty(); }
  /// In a format with a header: takes a file's, or throws if it does not fit.
  virtual void read_header(std::string_view /*line*/) {}
  /// In such a format: whether the record goes on in the next line.
  virtual bool goes_on(std::string_view /*line*/) const { return false; }
  /// Fills a cleared record, or throws an Error that says what is wrong with the line.
  virtual void parse(std::string_view line, Record& record) = 0;
  /// As `parse`, but only the label and `float_counts` are needed.
  virtual void scan(std::string_view line, Record& record) { parse(line, record); }

  const Schema& schema() const { return schema_; }
  /// From now on `parse` adds the names behind its ids there, if its format has any.
  void collect(Names* names) { names_ = names; }

 protected:
  explicit Parser(const pb::Input& input);
  Schema schema_;
  Names* names_ = nullptr;
};

/// The first records of the training data. It throws if there are none.
using Sample = std::function<Window()>;

struct Format {
  std::string_view name;
  /// Whether labels are names, which a scan must collect, and not numbers.
  bool named_labels = false;
  /// Throws if the input's options do not suit the format.
  std::unique_ptr<Parser> (*make_parser)(const pb::Input&, Labels) = nullptr;
  /// A guess from one line, for suggesting a format.
  bool (*resembles)(std::string_view line) = nullptr;
  /// Those fields of Input that only some formats take, with spaces between them.
  std::string_view options = {};
  /// Fills in the columns or slots that the input does not describe, and applies the flags to them.
  void (*describe)(pb::Input&, const Sample&) = nullptr;
  /// Such a file is never cut into several tasks.
  bool has_header = false;
  bool has_labels = true;
  /// Whether a classifier's labels may be names, though others must be numbers.
  bool may_name_classes = false;
  /// Whether its ids are the hashes of words or other names, which a model then keeps.
  bool has_names = false;
  /// If set, a longer line is several records, cut at the first white space past so many bytes.
  size_t record_bytes = 0;
  /// The model to assume for a command that trains none.
  std::string_view usual_model = "lr";
};

/// A Format's `make_parser` for the class P.
template <class P>
std::unique_ptr<Parser> construct(const pb::Input& input, Labels labels) {
  return std::make_unique<P>(input, labels);
}

/// Call it before any job or node is started. The text that it views must stay.
void add_format(const Format& format);
/// Throws a UsageError that lists the formats. With no name, it is one that only finds records.
const Format& find_format(std::string_view name);
std::string format_names();
/// Null if the line looks like no format.
const Format* guess_format(std::string_view line);

/// Whether the label is a name, and need not be a number.
bool is_named_label(const Format& format, std::string_view label);
bool takes_option(const Format& format, std::string_view option);
/// Throws a UsageError if the input has an option that its format does not take.
void check_options(const pb::Input& input);
std::unique_ptr<Parser> make_parser(const pb::Input& input, Labels labels);
Schema schema_of(const pb::Input& input);

/// For each of `slots`, whether --use-slots names it; all, if it is not given. Throws if it names a
/// slot that is not there.
std::vector<bool> choose_slots(const pb::Input& input, const std::vector<std::string>& slots);

}  // namespace troupe
