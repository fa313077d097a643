#pragma once

// This folder declares and parses the flags of the commands. A command is plain data: its name, its
// help, a list of flags and a function. Both the command line and the Python package turn what the
// user gave into the same Arguments, so a command behaves alike in both. A wrong flag or value
// throws a UsageError.

#include <map>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe::cli {

struct Flag {
  /// The flag's names with commas between, such as "--learning-rate,--lr". Arguments knows it by
  /// the first. A name without dashes declares a positional argument.
  std::string names;
  /// What --help calls the flag's value. A flag with none is a switch, and one whose value ends in
  /// "..." takes several values.
  std::string value;
  std::string help;
  /// The path of the job's field that the flag sets, such as "input.format". It may be empty.
  std::string field = {};
  bool required = false;
  /// Whether the value is a path that cannot be in remote storage.
  bool is_local = false;

  std::string name() const { return names.substr(0, names.find(',')); }
  bool takes_several() const { return value.ends_with("..."); }
};

using Flags = std::vector<Flag>;

/// The flags that the user gave to a command, with their values.
class Arguments {
 public:
  void add(const Flag& flag, std::vector<std::string> values);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> all(const std::string& name) const;
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  uint64_t number(const std::string& name, uint64_t otherwise) const;
  /// Returns the flag's value, which must be a number from `least` to `most`, or `otherwise` if the
  /// flag was not given.
  uint32_t count(const std::string& name, uint32_t otherwise, uint32_t least, uint32_t most) const;
  /// Returns the flag's value in bytes, from text such as 512MiB, or `otherwise` if the flag was
  /// not given.
  uint64_t size(const std::string& name, uint64_t otherwise) const;
  /// Returns a job that has only the fields that the given flags set.
  const pb::Job& job() const { return job_; }

 private:
  std::map<std::string, std::vector<std::string>> values_;
  pb::Job job_;
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  Flags flags;
  /// Carries out the command, and throws if it fails.
  void (*run)(const Arguments&, const Host&);

  /// Calls `run` with this machine's real disk and clock, and the budget of --memory.
  void operator()(const Arguments& arguments) const;
};

/// Returns the commands in the order in which --help lists them.
std::vector<Command> all_commands();

Command train_command();
Command eval_command();
Command predict_command();
Command explain_command();
Command recommend_command();
Command serve_command();
Command rollback_command();
Command inspect_command();
Command export_command();
Command neighbours_command();
Command check_command();
Command generate_command();
Command node_command();
Command launch_command();
Command status_command();
Command cancel_command();
Command stop_command();
Command resize_command();
Command simulate_command();
Command convert_command();
Command download_command();

/// Returns `first` followed by the flags that say how to read input, including the storage flags.
Flags with_input_flags(Flags first);
/// Returns `first` followed by the flags for remote storage.
Flags with_storage_flags(Flags first);
/// Returns `first` followed by those of the flags for remote storage that also apply to a remote
/// model or --output.
Flags with_client_flags(Flags first);
/// Returns `first` followed by the flags that say what a model predicts.
Flags with_objective_flags(Flags first);
/// Returns `flag`, changed so that it refuses a path in remote storage.
Flag local_path(Flag flag);
Flag saved_model_argument(std::string field = "");
Flag threads_flag();
/// Returns the --memory flag. A command that has this flag is given a Host with that budget.
Flag memory_flag();
Flag past_flag();
Flag json_flag();

}  // namespace troupe::cli
