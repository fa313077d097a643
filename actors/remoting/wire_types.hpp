#pragma once

#include <caf/message.hpp>
#include <typeinfo>

#include "actors/core/caf.hpp"
#include "runtime/net/link.hpp"

namespace troupe {

/// Describes a Protobuf type that some protocol uses as a request, a notice or a reply.
struct WireType {
  std::string name;
  const std::type_info* id;
  /// The protocol of the role that takes this type. It is null if the type is only used as a reply.
  const std::type_info* role;
  /// Parses a message of this type into an actor message. Throws if the bytes are not valid.
  caf::message (*parse)(const Arrival& arrival);
  /// Returns an element of an actor message, which must be of this type, as a Protobuf message and
  /// its payload.
  WithPayload<const WireMessage&> (*view)(const void* element);
};

inline WithPayload<const WireMessage&> wire_view(const WireMessage& message) {
  return {message, {}};
}

template <class Head>
WithPayload<const WireMessage&> wire_view(const WithPayload<Head>& message) {
  return {message.head, message.payload};
}

template <class Type>
concept CrossesTheWire = requires(const Type* message) {
  wire_view(*message);
};

/// Appends `Type` to `types` if it is a Protobuf message, with or without a payload. Other types
/// never leave the process.
template <class Type>
void list_wire_type(const std::type_info* role, std::vector<WireType>& types) {
  if constexpr (CrossesTheWire<Type>) {
    const auto parse = [](const Arrival& arrival) {
      Type message;
      arrival.parse(message);
      return caf::make_message(std::move(message));
    };
    const auto view = [](const void* element) {
      return wire_view(*static_cast<const Type*>(element));
    };
    types.push_back({wire_view(Type()).head.GetTypeName(), &typeid(Type), role, parse, view});
  }
}

/// Lists the Protobuf types of a protocol. They are derived from its signatures, so none can be
/// forgotten.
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

/// Registers `types`. If two roles take the same type, the first one keeps it. Call it before any
/// node is started.
void add_wire_types(const std::vector<WireType>& types);

/// Looks up a registered type by its name, or by an actor message that holds one value of it.
/// Returns null if there is no such type.
const WireType* find_wire_type(std::string_view name);
const WireType* find_wire_type(const caf::type_erased_tuple& content);

}  // namespace troupe
