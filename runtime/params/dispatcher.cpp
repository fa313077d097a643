#include "runtime/params/dispatcher.hpp"

#include <array>

#include "runtime/hash.hpp"
#include "runtime/named_table.hpp"
#include "runtime/random.hpp"

namespace troupe {
namespace {

struct Kind {
  std::string_view name;
  std::unique_ptr<Dispatcher> (*make)(uint32_t partitions);
};

template <class Chosen>
std::unique_ptr<Dispatcher> make(uint32_t partitions) {
  return std::make_unique<Chosen>(partitions);
}

constexpr Kind kRoundRobin{"round-robin", make<RoundRobin>};
constexpr Kind kHashName{"hash-name", make<HashName>};
constexpr std::array kKinds{&kRoundRobin, &kHashName};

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

std::unique_ptr<Dispatcher> make_dispatcher(std::string_view name, uint32_t partitions) {
  return find_by_name(kKinds, name, "dispatcher").make(partitions);
}

std::string dispatcher_names() { return names_in(kKinds); }

}  // namespace troupe
