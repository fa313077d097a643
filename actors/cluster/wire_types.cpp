#include "actors/cluster/wire_types.hpp"

#include <typeindex>

#include "actors/protocols.hpp"

namespace troupe {
namespace {

/// Lists the types from the protocols' signatures, so that none can be forgotten.
struct WireTypes {
  WireTypes() {
    [this]<class... Roles>(std::tuple<Roles...>*) {
      (add_role(static_cast<Roles*>(nullptr)), ...);
    }(static_cast<Protocols*>(nullptr));
  }

  template <class... Signatures>
  void add_role(caf::typed_actor<Signatures...>* role) {
    (add_signature(Signatures(), typeid(decltype(*role))), ...);
  }

  template <class In, class Out>
  void add_signature(caf::typed_mpi<caf::detail::type_list<In>, caf::output_tuple<Out>> /*call*/,
                     const std::type_info& role) {
    add<In>(&role);
    add<Out>(nullptr);
  }

  template <class Type>
  void add(const std::type_info* role) {
    if constexpr (std::derived_from<Type, WireMessage>) {
      WireType& type = by_id[typeid(Type)];
      if (type.role == nullptr) type.role = role;
      type.parse = [](const Arrival& arrival) {
        Type message;
        arrival.parse(message);
        return caf::make_message(std::move(message));
      };
      type.view = [](const void* element) -> const WireMessage& {
        return *static_cast<const Type*>(element);
      };
      by_name[Type().GetTypeName()] = &type;
    }
  }

  std::map<std::type_index, WireType> by_id;
  std::map<std::string, const WireType*, std::less<>> by_name;
};

const WireTypes& wire_types() {
  static const WireTypes types;
  return types;
}

}  // namespace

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
