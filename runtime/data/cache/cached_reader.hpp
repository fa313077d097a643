#pragma once

#include <variant>

#include "messages/cache.pb.h"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {

/// Reads a task from the cache, or else from its file and into the cache. The windows are those
/// that a TaskReader gives, with packed records. It sends nothing itself. Not thread-safe.
class CachedReader {
 public:
  /// A request for the cache, or what TaskReader::next gives.
  using Next = std::variant<std::optional<Window>, pb::CacheGet, pb::CacheSet>;

  /// `key` is the task's `cache_key`.
  CachedReader(const Host& host, const pb::Input& input, pb::Task task, std::string key,
               Batching batching, std::stop_token stop);

  Next next();
  /// Call one of these after a request. With any cache that fails, the task is still read whole.
  void answered(const pb::CacheValues& answer);
  void failed();

  /// From now on it adds the names behind its records' ids there.
  void collect(Names* names) { collected_ = names; }

  /// Whether all has come from the cache so far.
  bool is_hit() const { return !file_; }

 private:
  enum class Asked { kNothing, kTask, kBlock };

  std::string block_key(uint64_t hash) const;
  pb::CacheGet get(Asked what, const std::string& key);
  std::optional<pb::CacheSet> parse_block();
  void open_block(std::string_view bytes, uint64_t file_bytes);
  bool fill_window();

  Host host_;
  pb::Input input_;
  pb::Task task_;
  std::string key_;
  std::stop_token stop_;
  RecordPacker packer_;
  WindowMaker windows_;
  Origin origin_;
  uint64_t file_bytes_ = 0;

  Asked asked_ = Asked::kNothing;
  std::optional<pb::CachedTask> found_;
  /// How many of its blocks the cache has given.
  int given_ = 0;
  bool missed_ = false;

  std::optional<TaskReader> file_;
  pb::CachedTask parsed_;
  Names parsed_names_;
  Names* collected_ = nullptr;
  bool writes_ = true;
  bool ended_ = false;

  std::shared_ptr<pb::CachedBlock> block_;
  std::string_view unread_;
};

}  // namespace troupe
