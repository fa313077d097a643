#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

struct MasterOptions {
  /// HOST:PORT.
  std::string master;
  /// Clients that give the same name share the work, and the count of passes.
  std::string name = {};
  uint32_t chunks_per_task = 10;
  /// How far it reads ahead, and never more than 64 MiB and a chunk.
  uint32_t buffer_records = 1024;
  Security security = {};
  /// The longest that a call waits for the master, or for other clients that finish no task.
  std::chrono::seconds timeout{600};
  /// If set, a call that waits calls it ten times a second. What it throws ends the call.
  std::function<void()> check = {};
};

struct NamedRecord {
  /// Its dataset, pass, task and place. It is the same if a crash makes the record come again.
  std::string name;
  std::string bytes;
};

/// Shares RecordIO files among programs that have their own training loop. Every failure is thrown
/// as an Error. Thread-safe.
class MasterClient {
 public:
  explicit MasterClient(const MasterOptions& options);
  MasterClient(const MasterClient&) = delete;
  MasterClient& operator=(const MasterClient&) = delete;
  /// Its unfinished tasks go to the others.
  ~MasterClient();

  /// Files, folders or globs, which must be the same for all clients. Returns the pass that they
  /// have come to, from 0.
  uint32_t set_dataset(const std::vector<std::string>& paths);
  /// Leaves the last pass, if it is not over, to the others. Records come once they have finished
  /// the passes before.
  void start_pass(uint32_t pass);
  /// Empty once all clients have finished the pass. A record counts as consumed at the next call.
  std::optional<std::string> next_record();
  /// The same, for `KvClient::push_once`.
  std::optional<NamedRecord> next_named_record();

  /// True for one trainer at a time, which then has the right for `time`, or renews it.
  bool request_save_model(const std::string& trainer, std::chrono::milliseconds time);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
