#include "runtime/clients/role_client.hpp"

#include <thread>

#include "runtime/clients/master_caller.hpp"
#include "runtime/clients/wait_limit.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

class RoleClient::Parts {
 public:
  Parts(const ClusterOptions& options, std::string role)
      : role_(std::move(role)),
        wait_limit_{options.timeout},
        address_(Address::parse(options.master)),
        transport_(options.security),
        master_(transport_, address_, options.timeout) {}

  void call(const WireMessage& request, WireMessage& reply) {
    if (!link_ || link_->has_ended()) dial();
    // The handler parses into a message of its own, because the answer may arrive after this call
    // has given up.
    const auto promise = std::make_shared<std::promise<std::unique_ptr<WireMessage>>>();
    auto answer = promise->get_future();
    link_->call(request, [promise, kind = std::shared_ptr<WireMessage>(reply.New())](
                             const Arrival& arrival) {
      try {
        std::unique_ptr<WireMessage> message(kind->New());
        arrival.parse(*message);
        promise->set_value(std::move(message));
      } catch (const Error&) {
        promise->set_exception(std::current_exception());
      }
    });
    if (!wait_limit_.until_ready(answer))
      throw Error("role {} has not answered in {:g} s", quote(role_), wait_limit_.time.count());
    try {
      reply.CheckTypeAndMergeFrom(*answer.get());
    } catch (const LinkError& error) {
      throw Error("lost role {} at {}: {}", quote(role_), node_.text(), error.what());
    }
  }

 private:
  void dial() {
    std::vector<pb::NodeInfo> nodes;
    const bool found = wait_limit_.until([&](auto pause) {
      nodes = nodes_with(role_, master_.ask<pb::ClusterStatus>(request_for_nodes()));
      if (nodes.empty()) std::this_thread::sleep_for(pause);
      return !nodes.empty();
    });
    if (!found) {
      throw Error("after {:g} s no node of the master at {} has the role {}",
                  wait_limit_.time.count(), address_.text(), quote(role_));
    }
    const pb::NodeInfo& any = nodes[fresh_id() % nodes.size()];
    node_ = Address::parse(any.address()).seen_by(address_);
    link_ = Link::dial(transport_, node_);
  }

  std::string role_;
  WaitLimit wait_limit_;
  Address address_;
  TcpTransport transport_;
  MasterCaller master_;
  Address node_;
  std::shared_ptr<Link> link_;
};

RoleClient::RoleClient(const ClusterOptions& options, std::string role)
    : parts_(std::make_unique<Parts>(options, std::move(role))) {}

RoleClient::~RoleClient() = default;

void RoleClient::call(const WireMessage& request, WireMessage& reply) {
  parts_->call(request, reply);
}

}  // namespace troupe
