#include "actors/remoting/wire_types.hpp"

#include <typeindex>

#include "actors/core/protocols.hpp"

namespace troupe {
namespace {

struct WireTypes {
  WireTypes() {
    [this]<class... Roles>(std::tuple<Roles...>*) {
      (add(wire_types_of(static_cast<Roles*>(nullptr))), ...);
    }(static_cast<Protocols*>(nullptr));
  }

  void add(const std::vector<WireType>& types) {
    for (const WireType& type : types) {
      WireType& known = by_id.try_emplace(*type.id, type).first->second;
      if (known.role == nullptr) known.role = type.role;
      by_name[type.name] = &known;
    }
  }

  std::map<std::type_index, WireType> by_id;
  std::map<std::string, const WireType*, std::less<>> by_name;
};

WireTypes& wire_types() {
  static WireTypes types;
  return types;
}

}  // namespace

void add_wire_types(const std::vector<WireType>& types) { wire_types().add(types); }

const WireType* find_wire_type(std::string_view name) {
  const auto found = wire_types().by_name.find(name);
  return found == wire_types().by_name.end() ? nullptr : found->second;
}

const WireType* find_wire_type(const caf::type_erased_tuple& content) {
  const std::type_info* id = content.size() == 1 ? content.type(0).second : nullptr;
  if (id == nullptr) return nullptr;
  const auto found = wire_types().by_id.find(*id);
  return found == wire_types().by_id.end() ? nullptr : &found->second;
}

}  // namespace troupe
