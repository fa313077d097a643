#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/ids.hpp"

namespace troupe {

/// Chooses a partition for each named block of a dense parameter. Every node asks its own, so the
/// answers must follow from the calls alone.
class Dispatcher {
 public:
  explicit Dispatcher(uint32_t partitions) : partitions_(partitions) {}
  virtual ~Dispatcher() = default;

  virtual std::vector<PartitionId> dispatch(std::span<const std::string> names) = 0;
  /// Forgets the earlier calls.
  virtual void reset() {}

 protected:
  uint32_t partitions_;
};

/// By a hash of the name that is the same in every process.
class HashName final : public Dispatcher {
 public:
  using Dispatcher::Dispatcher;
  std::vector<PartitionId> dispatch(std::span<const std::string> names) override;
};

/// In turn, going on from where the last call ended.
class RoundRobin final : public Dispatcher {
 public:
  using Dispatcher::Dispatcher;
  std::vector<PartitionId> dispatch(std::span<const std::string> names) override;
  void reset() override { next_ = 0; }

 private:
  uint32_t next_ = 0;
};

struct DispatcherKind {
  std::string_view name;
  std::unique_ptr<Dispatcher> (*make)(uint32_t partitions);
};

/// Call it before any job or node is started. The text that it views must stay.
void add_dispatcher(const DispatcherKind& kind);
/// Throws a UsageError that lists the dispatchers.
std::unique_ptr<Dispatcher> make_dispatcher(std::string_view name, uint32_t partitions);
std::string dispatcher_names();

}  // namespace troupe
