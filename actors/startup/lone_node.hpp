#pragma once

#include <functional>
#include <optional>

#include "messages/cluster.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

class Cache;

/// All roles in this process, with no network. Its tables stay from one job to the next. Destroying
/// it waits for its actors and their pipe commands to end. Not thread-safe.
class LoneNode {
 public:
  using Watch = std::function<bool(const pb::Status&)>;

  /// With a `state` folder it is for one job. `threads` is about how many its jobs will have.
  LoneNode(const Host& host, uint32_t threads, const std::string& state = "",
           std::shared_ptr<Cache> cache = nullptr);
  LoneNode(const LoneNode&) = delete;
  LoneNode& operator=(const LoneNode&) = delete;
  ~LoneNode();

  /// A failure is thrown. What `watch` throws leaves the job running. It gets the master's status
  /// ten times a second, on the calling thread. If it returns false the job is stopped, after a
  /// checkpoint if there is a `state` folder.
  pb::Summary run(const pb::Plan& plan, const Watch& watch);
  /// As its scan has completed it. Empty unless the shard has the tables that it left.
  std::optional<pb::Job> last_job();
  /// Any thread may call this one.
  pb::ClusterStatus health() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
