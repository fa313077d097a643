#pragma once

#include <thread>

#include "runtime/host/clock.hpp"
#include "runtime/kv/kv_connection.hpp"

namespace troupe {

/// On a thread of its own, finds the servers of a client's broken lines again. It gives a line up
/// after `patience`, and all of them when it is destroyed.
class KvMender {
 public:
  KvMender(Transport& transport, Address master, std::vector<std::shared_ptr<KvLine>> lines,
           Seconds patience);
  KvMender(const KvMender&) = delete;
  KvMender& operator=(const KvMender&) = delete;
  ~KvMender();

 private:
  void run(const std::stop_token& stop);
  bool any_is_broken() const;
  void mend(const std::stop_token& stop, Time deadline);

  Transport& transport_;
  Address master_;
  std::vector<std::shared_ptr<KvLine>> lines_;
  Seconds patience_;
  SteadyClock clock_;
  std::jthread thread_;
};

}  // namespace troupe
