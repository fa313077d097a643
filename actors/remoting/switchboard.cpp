#include "actors/remoting/switchboard.hpp"

#include "actors/remoting/proxy.hpp"
#include "actors/remoting/wire_types.hpp"

namespace troupe {
namespace {

caf::message to_reply(const Arrival& arrival) {
  if (const auto& hangup = arrival.hangup) {
    return caf::make_message(to_error(hangup->reason, hangup->permanent));
  }
  try {
    if (const WireType* type = find_wire_type(arrival.type)) return type->parse(arrival);
    return caf::make_message(
        to_error(arrival.refusal.value_or(Refusal{"a reply has no known type"})));
  } catch (const Error& error) {
    return caf::make_message(to_error(error.what()));
  }
}

/// The handle for another node. It turns actor messages into messages on one link, and back.
class RemoteNodeProxy final : public Proxy {
 public:
  RemoteNodeProxy(caf::actor_config& config, std::shared_ptr<Link> link)
      : Proxy(config), link_(std::move(link)) {}

  const std::shared_ptr<Link>& link() const { return link_; }

  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* /*unit*/) override {
    const caf::type_erased_tuple& content = element->content();
    const caf::message_id id = element->mid;
    const WireType* type = find_wire_type(content);
    if (id.is_response()) {
      const uint64_t call = id.request_id().integer_value();
      if (type != nullptr) {
        const auto reply = type->view(content.get(0));
        return link_->reply(call, reply.head, reply.payload);
      }
      const bool is_error = content.match_elements<caf::error>();
      const Refusal why = is_error ? to_refusal(home_system(), content.get_as<caf::error>(0))
                                   : Refusal{"it has no reply"};
      // If the role has died, closing the connection makes the caller do what it would if the whole
      // node had died.
      const bool died =
          is_error && content.get_as<caf::error>(0) == caf::sec::request_receiver_down;
      died ? link_->connection().close() : link_->refuse(call, why);
    } else if (type != nullptr && id.is_request()) {
      const auto request = type->view(content.get(0));
      const auto answer = [asker = element->sender, id](const Arrival& reply) {
        answer_request(asker, id, to_reply(reply));
      };
      link_->call(request.head, answer, request.payload);
    } else if (type != nullptr) {
      const auto notice = type->view(content.get(0));
      link_->tell(notice.head, notice.payload);
    }
  }

  void receive(const Arrival& arrival, const caf::actor& local_node) {
    if (arrival.hangup) return kill_proxy(nullptr, to_error(arrival.hangup->reason));
    const WireType* type = find_wire_type(arrival.type);
    if (type == nullptr && arrival.call != 0)
      return link_->refuse(arrival.call,
                           {"the program there has no role that takes " + quote(arrival.type)});
    // A notice of an unknown type may be for a role that this program has not added.
    if (type == nullptr) return;
    const auto id = caf::make_message_id(arrival.call & caf::message_id::request_id_mask);
    local_node->enqueue(caf::strong_actor_ptr(ctrl()), id, type->parse(arrival), nullptr);
  }

 private:
  std::shared_ptr<Link> link_;
};

/// The handle for this node. It passes each message to the installed role that takes its type.
class LocalNodeProxy final : public Proxy {
 public:
  using Proxy::Proxy;

  void install(std::type_index role, caf::actor handle) {
    const std::lock_guard lock(mutex_);
    roles_[role].swap(handle);
  }

  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* unit) override {
    if (const caf::actor role = role_for(find_wire_type(element->content()))) {
      role->enqueue(std::move(element), unit);
    } else if (element->mid.is_request()) {
      answer_request(element->sender, element->mid,
                     caf::make_message(to_error("the node there does not have that role")));
    }
  }

  caf::actor installed(std::type_index role) {
    const std::lock_guard lock(mutex_);
    return roles_[role];
  }

 private:
  caf::actor role_for(const WireType* type) {
    return type != nullptr && type->role != nullptr ? installed(*type->role) : nullptr;
  }

  std::mutex mutex_;
  std::map<std::type_index, caf::actor> roles_;
};

}  // namespace

/// The node's open connections. The switchboard shares them with the transport's callbacks.
struct Switchboard::Connections {
  /// Identifies a connection by its caller and the address that it dialled. For an accepted
  /// connection they are 0 and empty.
  using Name = std::pair<caf::actor_id, std::string>;

  caf::actor open(const caf::actor& local_node, const std::shared_ptr<Connection>& connection,
                  const Name& name, InlineHandler inline_handler = {}) {
    const auto has_ended = [](const auto& entry) {
      return as<RemoteNodeProxy>(entry.second)->link()->has_ended();
    };
    // Ended connections are swept out often enough that they hold little memory, and seldom enough
    // that the average cost of opening one does not grow with their number.
    if (++opened_since_sweep > all.size() / 8) {
      std::erase_if(all, has_ended);
      opened_since_sweep = 0;
    }
    if (!name.second.empty()) all.erase(name);
    const auto link = std::make_shared<Link>(connection);
    caf::actor remote = make_proxy<RemoteNodeProxy>(local_node->home_system(), link);
    Link::start(link, [remote, local_node,
                       inline_handler = std::move(inline_handler)](const Arrival& arrival) {
      if (arrival.call != 0 && inline_handler &&
          inline_handler(arrival, as<RemoteNodeProxy>(remote)->link()))
        return;
      as<RemoteNodeProxy>(remote)->receive(arrival, local_node);
    });
    all.emplace(name, remote);
    return remote;
  }

  template <class Which>
  void hang_up(Which which) {
    const std::lock_guard lock(mutex);
    std::erase_if(all, [&](const auto& entry) {
      if (which(entry.first)) as<RemoteNodeProxy>(entry.second)->link()->connection().close();
      return which(entry.first);
    });
  }

  std::mutex mutex;
  std::multimap<Name, caf::actor> all;
  size_t opened_since_sweep = 0;
};

Switchboard::Switchboard(caf::actor_system& system, Transport* transport, uint64_t own_id,
                         std::optional<Address> master)
    : transport_(transport),
      own_id_(own_id),
      master_(std::move(master)),
      local_node_(make_proxy<LocalNodeProxy>(system)),
      connections_(std::make_shared<Connections>()) {}

Switchboard::~Switchboard() = default;

void Switchboard::install(std::type_index role, caf::actor handle) {
  as<LocalNodeProxy>(local_node_)->install(role, std::move(handle));
}

caf::actor Switchboard::installed(std::type_index role) const {
  return as<LocalNodeProxy>(local_node_)->installed(role);
}

void Switchboard::serve(InlineHandler inline_handler) {
  transport_->serve(
      [connections = connections_, local_node = local_node_,
       inline_handler = std::move(inline_handler)](const std::shared_ptr<Connection>& connection) {
        const std::lock_guard lock(connections->mutex);
        connections->open(local_node, connection, {}, inline_handler);
      });
}

caf::actor Switchboard::dial(const Address& address, caf::actor_id caller) {
  const Connections::Name name(caller, address.text());
  const std::lock_guard lock(connections_->mutex);
  const auto entry = connections_->all.find(name);
  if (entry != connections_->all.end() &&
      !as<RemoteNodeProxy>(entry->second)->link()->has_ended()) {
    return entry->second;
  }
  return connections_->open(local_node_, transport_->connect(address), name);
}

caf::actor Switchboard::reach(const pb::NodeInfo& node, caf::actor_id caller) {
  if (node.id() == own_id_) return local_node_;
  return dial(Address::parse(node.address()).seen_by(master_), caller);
}

std::shared_ptr<Link> Switchboard::link_to(const pb::NodeInfo& node, caf::actor_id caller) {
  const caf::actor handle = reach(node, caller);
  return handle == local_node_ ? nullptr : as<RemoteNodeProxy>(handle)->link();
}

caf::actor Switchboard::reach_master() { return master_ ? dial(*master_, 0) : local_node_; }

caf::actor Switchboard::node_of(const caf::strong_actor_ptr& sender) const {
  auto handle = caf::actor_cast<caf::actor>(sender);
  return as<RemoteNodeProxy>(handle) != nullptr ? handle : local_node_;
}

void Switchboard::hang_up(caf::actor_id caller) {
  connections_->hang_up([&](const Connections::Name& name) { return name.first == caller; });
}

void Switchboard::hang_up_on_all() {
  connections_->hang_up([](const Connections::Name&) { return true; });
}

}  // namespace troupe
