#pragma once

#include <variant>

#include "runtime/data/cache/cached_reader.hpp"
#include "runtime/feeder/parcel_maker.hpp"
#include "runtime/job/stages/job_scan.hpp"

namespace troupe {

/// A feeder's first step: from a lease to windows. Nothing is opened before the first `read`. Not
/// thread-safe.
class LeasedTask {
 public:
  using Next = std::variant<Slice, pb::TaskRead, pb::CacheGet, pb::CacheSet>;

  LeasedTask(const Host& host, std::shared_ptr<const pb::Job> job, pb::Lease lease,
             std::stop_token stop);

  const pb::Lease& lease() const { return lease_; }
  /// The next window, or at the end what to tell the master, which may be that reading failed. A
  /// scan gives no window. A request is for `cache()`, and needs an `answer` before the next call.
  Next read();
  const pb::CacheAddress& cache() const { return cache_; }
  /// Empty if the request has failed.
  void answer(const std::optional<pb::CacheValues>& values);

 private:
  void open();
  /// Empty at the end.
  std::optional<Next> read_on();
  Slice slice_of(Window window, Seconds time_to_read);

  Host host_;
  std::shared_ptr<const pb::Job> job_;
  google::protobuf::RepeatedPtrField<pb::CacheAddress> caches_;
  pb::Lease lease_;
  std::stop_token stop_;
  pb::CacheAddress cache_;
  std::optional<Scanner> scanner_;
  /// One of these is set.
  std::optional<TaskReader> reader_;
  std::optional<CachedReader> cached_;
  /// When it began to read the next window.
  std::optional<Time> began_;
  pb::TaskRead end_;
};

}  // namespace troupe
