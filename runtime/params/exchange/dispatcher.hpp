#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/ids.hpp"

namespace troupe {

/// Chooses a partition for each named block of a dense parameter. Every node runs a dispatcher of
/// its own, so the answers must depend only on the sequence of calls.
class Dispatcher {
 public:
  explicit Dispatcher(uint32_t partitions) : partitions_(partitions) {}
  virtual ~Dispatcher() = default;

  /// Returns a partition for each of `names`, in the same order.
  virtual std::vector<PartitionId> dispatch(std::span<const std::string> names) = 0;
  /// Forgets the earlier calls to `dispatch`.
  virtual void reset() {}

 protected:
  uint32_t partitions_;
};

/// Places a block by a hash of its name. The hash is the same in every process.
class HashName final : public Dispatcher {
 public:
  using Dispatcher::Dispatcher;
  std::vector<PartitionId> dispatch(std::span<const std::string> names) override;
};

/// Places blocks on each partition in turn, continuing from where the last call ended.
class RoundRobin final : public Dispatcher {
 public:
  using Dispatcher::Dispatcher;
  std::vector<PartitionId> dispatch(std::span<const std::string> names) override;
  void reset() override { next_ = 0; }

 private:
  uint32_t next_ = 0;
};

/// A dispatcher that --dispatcher can name.
struct DispatcherKind {
  std::string_view name;
  std::unique_ptr<Dispatcher> (*make)(uint32_t partitions);
};

/// Registers a dispatcher. Call it before any job or node is started. The text that `kind.name`
/// points to must stay valid for as long as the program runs.
void add_dispatcher(const DispatcherKind& kind);
/// Makes the dispatcher called `name`. If there is none, throws a UsageError that lists them all.
std::unique_ptr<Dispatcher> make_dispatcher(std::string_view name, uint32_t partitions);
std::string dispatcher_names();

}  // namespace troupe
