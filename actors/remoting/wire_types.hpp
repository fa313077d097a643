#pragma once

#include <caf/message.hpp>
#include <typeinfo>

#include "actors/core/caf.hpp"
#include "runtime/net/link.hpp"

namespace troupe {

/// A Protobuf type that some protocol takes or answers with.
struct WireType {
  std::string name;
  const std::type_info* id;
  /// The role that takes it, or null for a reply.
  const std::type_info* role;
  /// Throws if the bytes are not such a message.
  caf::message (*parse)(const Arrival& arrival);
  const WireMessage& (*view)(const void* element);
};

template <class Type>
void list_wire_type(const std::type_info* role, std::vector<WireType>& types) {
  if constexpr (std::derived_from<Type, WireMessage>) {
    const auto parse = [](const Arrival& arrival) {
      Type message;
      arrival.parse(message);
      return caf::make_message(std::move(message));
    };
    const auto view = [](const void* element) -> const WireMessage& {
      return *static_cast<const Type*>(element);
    };
    types.push_back({Type().GetTypeName(), &typeid(Type), role, parse, view});
  }
}

/// From the protocol's signatures, so that none can be forgotten.
template <class... Signatures>
std::vector<WireType> wire_types_of(caf::typed_actor<Signatures...>* /*protocol*/) {
  std::vector<WireType> types;
  const auto list =
      [&]<class In, class Out>(caf::typed_mpi<caf::detail::type_list<In>, caf::output_tuple<Out>>) {
        list_wire_type<In>(&typeid(caf::typed_actor<Signatures...>), types);
        list_wire_type<Out>(nullptr, types);
      };
  (list(Signatures()), ...);
  return types;
}

/// A type stays with the first role that takes it. Call it before any node is started.
void add_wire_types(const std::vector<WireType>& types);

/// These give null for anything else.
const WireType* find_wire_type(std::string_view name);
const WireType* find_wire_type(const caf::type_erased_tuple& content);

}  // namespace troupe
