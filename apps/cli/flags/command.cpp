#include "apps/cli/flags/command.hpp"

#include <CLI/CLI.hpp>
#include <mutex>

#include "apps/cli/terminal/signals.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/input/remote_folder.hpp"
#include "runtime/data/input/urls.hpp"
#include "runtime/host/cgroup.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/host/memory_limit.hpp"
#include "runtime/host/real_host.hpp"
#include "runtime/host/temp_folder.hpp"
#include "runtime/job/set_field.hpp"
#include "runtime/storage/remote/opened_model.hpp"

namespace troupe::cli {
namespace {

/// Throws if a flag that needs a local path has a remote one. That would otherwise be taken for a
/// local folder with a name such as "s3:".
void refuse_remote_paths(const Flags& flags, const Arguments& arguments, const Host& host) {
  for (const Flag& flag : flags) {
    const std::string path = flag.is_local ? arguments.text(flag.name()) : "";
    if (scheme_of(path).empty() && !RemoteFolder::at(host, path, {})) continue;
    throw UsageError(
        "{} {}: this must be a path on a local or mounted disk, and not in remote storage\n  "
        "choose a local folder",
        flag.name(), path);
  }
}

/// Returns `first` followed by the flags that give columns a part to play in a recommender.
Flags with_role_flags(Flags first) {
  first.insert(
      first.end(),
      {{"--labels", "A,B", "The columns that hold several labels, any of which a row may lack",
        "input.labels"},
       {"--cross", "A:B...", "Add a feature for each combination of these columns or namespaces",
        "input.cross"},
       {"--group", "COLUMN", "Also report the AUC within each value of this column", "input.group"},
       {"--user", "COLUMN", "The column that holds an event's user (default: user)", "input.user"},
       {"--item", "COLUMN", "The column that holds the item (default: item)", "input.item"},
       {"--history", "COLUMN", "The column that lists the user's earlier items, oldest first",
        "input.history"},
       {"--time", "COLUMN", "The column that orders the events (default: the order of the rows)",
        "input.time"},
       {"--user-features", "A,B", "Further columns that describe the user, for retrieval",
        "input.user_features"},
       {"--item-features", "A,B",
        "Further columns that describe the item, for retrieval and sasrec",
        "input.item_features"}});
  return first;
}

}  // namespace

void Arguments::add(const Flag& flag, std::vector<std::string> values) {
  try {
    if (flag.takes_several() && !flag.field.empty()) {
      set_field(job_, flag.field, values);
    } else if (!flag.field.empty()) {
      set_field_from_text(job_, flag.field, values.back());
    }
  } catch (const Error& error) {
    throw UsageError("{}: {}", flag.name(), error.what());
  }
  values_[flag.name()] = std::move(values);
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

std::string Arguments::text(const std::string& name, const std::string& otherwise) const {
  return has(name) ? values_.at(name).back() : otherwise;
}

uint64_t Arguments::number(const std::string& name, uint64_t otherwise) const {
  if (!has(name)) return otherwise;
  if (const auto value = parse_id(text(name))) return *value;
  throw UsageError("{}: {} {}", name, quote(text(name)), kNotAnId);
}

uint32_t Arguments::count(const std::string& name, uint32_t otherwise, uint32_t least,
                          uint32_t most) const {
  if (!has(name)) return otherwise;
  const auto value = parse_id(text(name));
  if (value && *value >= least && *value <= most) return static_cast<uint32_t>(*value);
  throw UsageError("{} must be from {} to {}, not {}", name, least, most, quote(text(name)));
}

uint64_t Arguments::size(const std::string& name, uint64_t otherwise) const {
  if (!has(name)) return otherwise;
  // CLI11 knows the units but accepts no fractions, so it converts one unit and the number is
  // parsed here.
  const std::string typed = text(name);
  const size_t digits = std::min(typed.find_first_not_of("0123456789."), typed.size());
  std::string unit = "1" + typed.substr(digits);
  try {
    CLI::AsSizeValue(true)(unit);
  } catch (const CLI::ValidationError&) {
    unit.clear();
  }
  const double bytes = parse_number<double>(typed.substr(0, digits)).value_or(0) *
                       parse_number<double>(unit).value_or(0);
  if (bytes >= 1 && bytes < 0x1p63) return static_cast<uint64_t>(bytes);
  throw UsageError("{} must be a size such as 512MiB or 20GB, not {}", name, quote(text(name)));
}

void Command::operator()(const Arguments& arguments) const {
  forget_warnings();
  static std::once_flag first_command;
  std::call_once(first_command, TempFolder::remove_abandoned);
  const std::optional<uint64_t> limit = cgroup_limits().memory_bytes;
  RealHost machine(budget_within(arguments.size("--memory", 0), limit));
  const bool lacks_budget =
      !machine.budget && std::ranges::count(flags, "--memory", &Flag::name) > 0;
  const std::jthread watcher = limit && lacks_budget ? watch_memory(*limit) : std::jthread();
  const InterruptionCheck interruption(check_signals);
  refuse_remote_paths(flags, arguments, machine.host);
  // A command that takes several models opens them itself.
  const auto model_flag = std::ranges::find(flags, "MODEL", &Flag::name);
  if (!arguments.has("MODEL") || model_flag->takes_several()) return run(arguments, machine.host);
  const OpenedModel model(machine.host, arguments.text("MODEL"), arguments.job().input(),
                          OpenedModel::Use::kLoadHere);
  run(arguments, model.host());
}

std::vector<Command> all_commands() {
  return {train_command(),     eval_command(),       predict_command(),  explain_command(),
          recommend_command(), serve_command(),      rollback_command(), inspect_command(),
          export_command(),    neighbours_command(), check_command(),    generate_command(),
          node_command(),      launch_command(),     status_command(),   cancel_command(),
          stop_command(),      resize_command(),     simulate_command(), convert_command(),
          download_command()};
}

Flags with_input_flags(Flags first) {
  first.insert(
      first.end(),
      {{"--format", "NAME",
        "The input's format (default: from the file's name). One of:\n" + format_names(),
        "input.format"},
       {"--feed", "FILE",
        "A Paddle data_feed.proto, which declares a record's slots (its\n"
        "named input fields). The format then defaults to multislot",
        "input.feed_file"},
       {"--use-slots", "A,B", "Use only these slots (named input fields), by name or pattern",
        "input.use_slots"},
       {"--label", "SLOT",
        "The column or slot (named input field) that holds the label\n"
        "(default: label or click)",
        "input.label"},
       {"--categorical", "A,B", "Columns or fields that hold ids or names (default: guessed)",
        "input.categorical"},
       {"--numeric", "A,B", "Columns or fields that hold quantities (default: guessed)",
        "input.numeric"},
       {"--dates", "A,B", "Columns that hold dates or timestamps (default: guessed)",
        "input.dates"},
       {"--text", "A,B", "Columns that hold running text (default: guessed)", "input.text"},
       {"--ignore", "A,B", "Columns, fields or vw namespaces to leave out", "input.ignore"},
       {"--weight", "COLUMN", "The CSV column with each row's weight, which scales its gradient",
        "input.weight"},
       {"--delimiter", "TEXT",
        "The text between a CSV's cells or a triple's parts (default:\n"
        "found from the file's first lines)",
        "input.delimiter"},
       {"--no-header", "", "The CSV's first line is a row. Its columns are named 1, 2 and so on",
        "input.no_header"},
       {"--columns", "A,B", "Names for the columns of a CSV that has no header",
        "input.column_names"},
       {"--quotes", "NAME",
        "How a CSV writes a quote within a quoted cell: double, backslash,\n"
        "or none if it quotes no cells (default: whichever fits each row)",
        "input.quotes"},
       {"--list-separator", "TEXT", "The text between several categories in one CSV cell",
        "input.list_separator"},
       {"--label-prefix", "TEXT", "The text that starts a fastText label (default: __label__)",
        "input.label_prefix"},
       {"--triple-order", "A,B,C", "The order of a triple's parts (default: head,relation,tail)",
        "input.triple_order"},
       {"--lowercase", "", "Convert words to lower case", "input.lowercase"},
       {"--split-punctuation", "", "Treat each punctuation mark as a separate word",
        "input.split_punctuation"},
       {"--ngrams", "N", "Also use each sequence of up to N words as a feature", "input.ngrams"},
       {"--padding-id", "ID", "Ignore this id, which the input uses as padding",
        "input.padding_id"},
       {"--pipe", "CMD", "Pipe each file through this shell command after undoing gzip or zstd",
        "input.pipe"},
       {"--max-bad-rows", "N", "Skip up to N rows that cannot be parsed, and keep a copy of them",
        "max_bad_rows"}});
  return with_storage_flags(with_role_flags(std::move(first)));
}

Flags with_objective_flags(Flags first) {
  first.insert(
      first.end(),
      {{"--objective", "NAME",
        "What to predict: binary, multiclass or regression\n(default: chosen from the labels)",
        "input.objective"},
       {"--positive-label", "LABEL",
        "Which of two labels means yes (default: the larger number, or\nthe rarer name)",
        "input.positive_label"}});
  return first;
}

Flags with_storage_flags(Flags first) {
  first = with_client_flags(std::move(first));
  first.insert(
      first.end(),
      {{"--list-command", "CMD", "A shell command that lists the remote files under $TROUPE_FILE",
        "input.storage.list_command"},
       {"--read-command", "CMD", "A shell command that prints the remote file $TROUPE_FILE",
        "input.storage.read_command"}});
  return first;
}

Flags with_client_flags(Flags first) {
  first.insert(first.end(), {{"--storage", "NAME",
                              "The client for paths that are not on this machine.\n"
                              "One of: " +
                                  storage_names() + " (default: from a URL's scheme)",
                              "input.storage.name"},
                             {"--pipe-timeout", "SECONDS",
                              "Fail a pipe or storage command that neither reads nor prints\n"
                              "for this long. A storage command that keeps failing is also\n"
                              "tried again for this long (default: 600)",
                              "input.pipe_timeout_seconds"}});
  return first;
}

Flag local_path(Flag flag) {
  flag.is_local = true;
  return flag;
}

Flag saved_model_argument(std::string field) {
  return {"MODEL", "DIR", "The folder or URL of a saved model", std::move(field), true};
}

Flag threads_flag() {
  return {"--threads", "N", "How many threads to use (default: all available cores)", "threads"};
}

Flag memory_flag() {
  return {"--memory", "SIZE",
          "The memory budget of each process, such as 512MiB. Rarely used\n"
          "rows of the model move to disk, under $TMPDIR"};
}

Flag past_flag() {
  return {"--past", "PATH...", "Earlier events, which only give the users their histories", "past"};
}

Flag json_flag() { return {"--json", "", "Print the result as one JSON object"}; }

}  // namespace troupe::cli
