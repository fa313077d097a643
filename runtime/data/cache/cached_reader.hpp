#pragma once

#include <variant>

#include "messages/cache.pb.h"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {

/// Reads a task from the cache. On a miss, it reads the task's file and stores the records in the
/// cache. It gives the same windows as a TaskReader, but with packed records. It never talks to the
/// cache itself: `next` returns each request for the caller to send. Not thread-safe.
class CachedReader {
 public:
  /// The result of `next`: a window, an empty optional at the end of the task, or a request that
  /// the caller must send to the cache.
  using Next = std::variant<std::optional<Window>, pb::CacheGet, pb::CacheSet>;

  /// `key` is the task's `cache_key`.
  CachedReader(const Host& host, const pb::Input& input, pb::Task task, std::string key,
               Batching batching, std::stop_token stop);

  Next next();
  /// After each request, the caller must call either `answered` or `failed`. If a request fails,
  /// the rest of the task is read from its file, and nothing more is written to the cache.
  void answered(const pb::CacheValues& answer);
  void failed();

  /// Makes the reader add the words and entity names behind its records' ids to `names` from now
  /// on.
  void collect(Names* names) { collected_ = names; }

  /// Whether every record so far has come from the cache.
  bool is_hit() const { return !file_; }

 private:
  enum class Asked { kNothing, kTask, kBlock };

  std::string block_key(uint64_t hash) const;
  pb::CacheGet get(Asked what, const std::string& key);
  /// Parses the next block from the file, and returns the request that stores it. At the end of the
  /// file, returns the request that stores the task's list of blocks.
  std::optional<pb::CacheSet> parse_block();
  void open_block(std::string_view bytes, uint64_t file_bytes);
  /// Moves records from the current block to the window. Returns true if the window is full.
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
  /// The task's list of blocks, once the cache has returned it.
  std::optional<pb::CachedTask> found_;
  /// The number of the task's blocks that have come from the cache.
  int given_ = 0;
  bool missed_ = false;

  std::optional<TaskReader> file_;
  /// The list of the blocks that have been parsed from the file so far.
  pb::CachedTask parsed_;
  Names parsed_names_;
  Names* collected_ = nullptr;
  bool writes_ = true;
  bool ended_ = false;

  std::shared_ptr<pb::CachedBlock> block_;
  std::string_view unread_;
};

}  // namespace troupe
