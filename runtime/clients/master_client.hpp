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
  /// The master's address, as HOST:PORT.
  std::string master;
  /// The dataset's name. Clients that give the same name share its tasks and its count of passes.
  std::string name = {};
  uint32_t chunks_per_task = 10;
  /// How many records the client reads ahead. It never buffers more than 64 MiB plus one chunk.
  uint32_t buffer_records = 1024;
  Security security = {};
  /// The longest that a call waits for the master, or for other clients while none of them finishes
  /// a task.
  std::chrono::seconds timeout{600};
  /// If `check` is set, a waiting call runs it ten times a second. It may throw to end the call.
  std::function<void()> check = {};
};

struct NamedRecord {
  /// A name made of the record's dataset, pass, task and position. If a crash makes the record be
  /// delivered again, it has the same name.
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
  /// Disconnects. The client's unfinished tasks go to the other clients.
  ~MasterClient();

  /// Sets the files, folders or globs to read, which must be the same for all clients. Returns the
  /// pass that the clients have reached, counting from 0.
  uint32_t set_dataset(const std::vector<std::string>& paths);
  /// Starts reading a pass. If this client's previous pass is not over, the rest of it is left to
  /// the other clients. Records arrive only once all earlier passes are finished.
  void start_pass(uint32_t pass);
  /// Returns the next record, or nothing once all clients have finished the pass. A record counts
  /// as consumed only at the next call.
  std::optional<std::string> next_record();
  /// Works like `next_record`, and also returns a name for the record, to pass to
  /// `KvClient::push_once`.
  std::optional<NamedRecord> next_named_record();

  /// Asks for the right to save the model, and returns true for only one trainer at a time. That
  /// trainer keeps the right for `time`, and can renew it by asking again.
  bool request_save_model(const std::string& trainer, std::chrono::milliseconds time);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
