#pragma once

// This folder holds a feeder's logic, without its actor. LeasedTask reads a leased task into
// windows, RunDealer decides which trainer gets which runs of them, and ParcelMaker parses those
// runs into a parcel. RunDealer keeps every run until a trainer reports it, so a lost trainer loses
// no records. ReportMerger adds the trainers' reports up for the master.

#include <variant>

#include "runtime/data/cache/cached_reader.hpp"
#include "runtime/feeder/category_collector.hpp"
#include "runtime/feeder/cool_down.hpp"
#include "runtime/feeder/parcel_maker.hpp"
#include "runtime/job/stages/job_scan.hpp"

namespace troupe {

/// Reads one leased task into windows, through the cache if the job has one. It opens nothing
/// before the first `read`. Not thread-safe.
class LeasedTask {
 public:
  using Next = std::variant<Slice, pb::TaskRead, pb::CacheGet, pb::CacheSet>;

  LeasedTask(const Host& host, std::shared_ptr<const pb::Job> job, pb::Lease lease,
             std::stop_token stop);

  const pb::Lease& lease() const { return lease_; }
  /// Returns one of three things. A Slice is the next window; a scan returns none. A TaskRead ends
  /// the task and is for the master, and may say that reading failed. A CacheGet or CacheSet is a
  /// request for `cache()`, and needs an `answer` before the next `read`.
  Next read();
  const pb::CacheAddress& cache() const { return cache_; }
  /// Passes on the cache's answer to the last request. `values` is nullopt if the request failed.
  void answer(const std::optional<pb::CacheValues>& values);

 private:
  void open();
  /// Returns the next window or cache request, or nothing at the end of the task.
  std::optional<Next> read_on();
  /// Takes in a window that has been read. Returns a window that is ready to be handed out, if any.
  std::optional<Slice> take_in(Window window);
  /// Counts a window as handed out, and returns it.
  Slice hand_out(Slice slice);

  Host host_;
  std::shared_ptr<const pb::Job> job_;
  google::protobuf::RepeatedPtrField<pb::CacheAddress> caches_;
  pb::Lease lease_;
  std::stop_token stop_;
  pb::CacheAddress cache_;
  std::optional<Scanner> scanner_;
  std::optional<CategoryCollector> categories_;
  std::optional<CoolDown> cool_down_;
  bool has_read_all_ = false;
  /// While the task is open, `cached_` is set if it can be cached, and `reader_` otherwise.
  std::optional<TaskReader> reader_;
  std::optional<CachedReader> cached_;
  /// The time at which reading of the next window began.
  std::optional<Time> began_;
  /// The message for the end of the task, which is filled in as the task is read.
  pb::TaskRead end_;
};

}  // namespace troupe
