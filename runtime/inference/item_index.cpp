#include "runtime/inference/item_index.hpp"

// To prefetch, hnswlib reads one link past the end of a list, which the address sanitizer reports.
#ifdef __SANITIZE_ADDRESS__
#define NO_MANUAL_VECTORIZATION
#endif
// This header defines functions that are not inline, so no other file may include it.
#include <hnswlib/hnswlib.h>
#include <spdlog/spdlog.h>

#include <filesystem>

#include "runtime/base/error.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/kernels/elementwise.hpp"

namespace troupe {
namespace {

/// hnswlib's M and ef_construction: the links of an item, and the candidates for those links.
/// With half as many, the search for some users never finds the cluster that has their best items.
constexpr size_t kLinksOfItem = 32;
constexpr size_t kCandidatesForLinks = 200;

}  // namespace

/// Makes the nearest item the one with the highest dot product. hnswlib's own space would use only
/// the instructions that every processor has.
class DotProductSpace final : public hnswlib::SpaceInterface<float> {
 public:
  explicit DotProductSpace(size_t width) : width_(width) {}

  size_t get_data_size() override { return width_ * sizeof(float); }
  void* get_dist_func_param() override { return &width_; }
  hnswlib::DISTFUNC<float> get_dist_func() override {
    return [](const void* a, const void* b, const void* width) {
      return -dot(static_cast<const float*>(a), static_cast<const float*>(b),
                  *static_cast<const size_t*>(width));
    };
  }

 private:
  size_t width_;
};

struct ItemIndex::Graph {
  explicit Graph(const Vectors& items)
      : space(items.width), hnsw(&space, items.size(), kLinksOfItem, kCandidatesForLinks) {}
  Graph(const std::string& path, size_t width) : space(width), hnsw(&space, path) {
    // hnswlib 0.6 does not initialise this when it loads a file.
    hnsw.num_deleted_ = 0;
  }

  uint64_t file_bytes() const {
    constexpr uint64_t kHeadBytes = 96;
    uint64_t bytes = kHeadBytes;
    for (const int levels : hnsw.element_levels_) {
      bytes += hnsw.size_data_per_element_ + sizeof(uint32_t) +
               static_cast<size_t>(levels) * hnsw.size_links_per_element_;
    }
    return bytes;
  }

  DotProductSpace space;
  hnswlib::HierarchicalNSW<float> hnsw;
};

ItemIndex::ItemIndex(const Vectors& items, size_t threads)
    : graph_(std::make_unique<Graph>(items)) {
  if (items.size() == 0) return;
  const auto add = [&](size_t item) { graph_->hnsw.addPoint(items.row(item).data(), item); };
  // hnswlib lets threads add items together only once it has the first.
  add(0);
  run_side_by_side(items.size() - 1, threads, [&](size_t number) { add(number + 1); });
}

ItemIndex::ItemIndex(const std::string& path, size_t width) try
    : graph_(std::make_unique<Graph>(path, width)) {
} catch (const std::runtime_error& error) {
  throw Error("{}: {}", path, error.what());
}

ItemIndex::~ItemIndex() = default;

void ItemIndex::save(const std::string& path) const {
  graph_->hnsw.saveIndex(path);
  // hnswlib does not report a write that fails.
  std::error_code failure;
  if (std::filesystem::file_size(path, failure) < graph_->file_bytes() || failure)
    throw Error("{}: the file could not be written in full; the disk may be full", path);
}

std::vector<uint32_t> ItemIndex::candidates(const float* user, size_t count) const {
  auto worst_first = graph_->hnsw.searchKnn(user, count);
  std::vector<uint32_t> items(worst_first.size());
  for (; !worst_first.empty(); worst_first.pop())
    items[worst_first.size() - 1] = static_cast<uint32_t>(worst_first.top().second);
  return items;
}

std::unique_ptr<ItemIndex> load_kept_index(const std::function<std::optional<std::string>()>& find,
                                           size_t width) {
  try {
    if (const auto path = find()) return std::make_unique<ItemIndex>(*path, width);
  } catch (const Error& error) {
    InterruptionCheck::poll();
    spdlog::warn("the index cannot be read: {}", error.what());
  }
  return nullptr;
}

}  // namespace troupe
