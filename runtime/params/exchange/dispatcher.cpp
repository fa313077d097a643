#include "runtime/params/exchange/dispatcher.hpp"

#include "runtime/base/hash.hpp"
#include "runtime/base/random.hpp"
#include "runtime/base/registry.hpp"

namespace troupe {
namespace {

template <class Chosen>
std::unique_ptr<Dispatcher> make(uint32_t partitions) {
  return std::make_unique<Chosen>(partitions);
}

constexpr DispatcherKind kRoundRobin{"round-robin", make<RoundRobin>};
constexpr DispatcherKind kHashName{"hash-name", make<HashName>};

OpenTable<DispatcherKind>& dispatchers() {
  static OpenTable<DispatcherKind> table{&kRoundRobin, &kHashName};
  return table;
}

}  // namespace

std::vector<PartitionId> HashName::dispatch(std::span<const std::string> names) {
  std::vector<PartitionId> owners;
  for (const std::string& name : names) {
    owners.push_back(PartitionId{scale_down(stable_hash(name), partitions_)});
  }
  return owners;
}

std::vector<PartitionId> RoundRobin::dispatch(std::span<const std::string> names) {
  std::vector<PartitionId> owners(names.size());
  for (PartitionId& owner : owners) {
    owner = PartitionId{std::exchange(next_, (next_ + 1) % partitions_)};
  }
  return owners;
}

void add_dispatcher(const DispatcherKind& kind) { dispatchers().add(kind, "dispatcher"); }

std::unique_ptr<Dispatcher> make_dispatcher(std::string_view name, uint32_t partitions) {
  return find_by_name(dispatchers(), name, "dispatcher").make(partitions);
}

std::string dispatcher_names() { return names_in(dispatchers()); }

}  // namespace troupe
