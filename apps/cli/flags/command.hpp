#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe::cli {

struct Flag {
  /// Such as "--learning-rate,--lr". The first is the one to look it up by. Without dashes it is a
  /// positional argument.
  std::string names;
  /// What --help calls its value. With none it is a switch; with "..." at the end it takes several.
  std::string value;
  std::string help;
  /// The path of the job's field that it sets, if any.
  std::string field = {};
  bool required = false;

  std::string name() const { return names.substr(0, names.find(',')); }
  bool takes_several() const { return value.ends_with("..."); }
};

using Flags = std::vector<Flag>;

/// The flags that were given.
class Arguments {
 public:
  void add(const Flag& flag, std::vector<std::string> values);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> all(const std::string& name) const;
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  uint64_t number(const std::string& name, uint64_t otherwise) const;
  /// A number that, if it is given, must be from `least` to `most`.
  uint32_t count(const std::string& name, uint32_t otherwise, uint32_t least, uint32_t most) const;
  /// Bytes, written as in 512MiB.
  uint64_t size(const std::string& name, uint64_t otherwise) const;
  /// A job with just the fields that flags set.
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
  /// A failure is thrown.
  void (*run)(const Arguments&, const Host&);

  /// On this machine.
  void operator()(const Arguments& arguments) const;
};

/// In the order of --help.
std::vector<Command> all_commands();

Command train_command();
Command eval_command();
Command predict_command();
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

/// `first`, then the flags that say how to read input.
Flags with_input_flags(Flags first);
Flags with_storage_flags(Flags first);
Flag saved_model_argument(std::string field = "");
Flag threads_flag();
/// A command that has it gets a Host with that budget.
Flag memory_flag();
Flag json_flag();

}  // namespace troupe::cli
