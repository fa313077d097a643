#include "actors/node/custom_roles.hpp"

namespace troupe {
namespace {

std::vector<OwnRole>& added_roles() {
  static std::vector<OwnRole> roles;
  return roles;
}

}  // namespace

std::string RoleContext::master() const {
  const std::optional<Address>& master = node_->settings.master;
  return (master ? *master : Address::parse(address()).seen_by(std::nullopt)).text();
}

std::string RoleContext::option(const std::string& name, const std::string& otherwise) const {
  const auto& options = node_->settings.options;
  return options.contains(name) ? options.at(name) : otherwise;
}

const std::vector<OwnRole>& own_roles() { return added_roles(); }

void add_own_role(OwnRole role, const std::vector<WireType>& types) {
  if (role.name.empty() || role.name.find_first_of(", ") != std::string::npos)
    throw UsageError("a role needs a name with no comma or space, not {}", quote(role.name));
  if (std::ranges::count(all_role_names(), role.name) > 0)
    throw UsageError("there is a role {} already", quote(role.name));
  if (std::ranges::count(own_roles(), role.protocol, &OwnRole::protocol) > 0)
    throw UsageError("role {} has the protocol of another role\n  give it a typed_actor of its own",
                     quote(role.name));
  for (const WireType& type : types) {
    const WireType* known = find_wire_type(type.name);
    if (type.role == nullptr || known == nullptr || known->role == nullptr) continue;
    throw UsageError("role {} takes {}, as another role does\n  give it a message type of its own",
                     quote(role.name), type.name);
  }
  add_wire_types(types);
  added_roles().push_back(std::move(role));
}

}  // namespace troupe
