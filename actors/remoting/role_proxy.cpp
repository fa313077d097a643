#include "actors/remoting/role_proxy.hpp"

#include <map>
#include <mutex>

#include "actors/remoting/proxy.hpp"

namespace troupe {
namespace {

/// Forwards messages to one custom role. It sends each request on in its own name, so that it sees
/// the reply and knows which requests are still open.
class RoleProxy final : public Proxy {
 public:
  RoleProxy(caf::actor_config& config, const std::string& name, caf::actor role)
      : Proxy(config),
        role_(std::move(role)),
        ending_(fmt::format("role {} has ended", quote(name))) {}

  caf::actor role() {
    const std::lock_guard lock(mutex_);
    return role_;
  }

  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* unit) override {
    if (element->mid.is_response()) return pass_back(*element);
    std::unique_lock lock(mutex_);
    const caf::actor role = role_;
    if (!element->mid.is_request()) {
      lock.unlock();
      if (role) role->enqueue(std::move(element), unit);
    } else if (!role) {
      lock.unlock();
      fail({element->sender, element->mid});
    } else {
      open_[++requests_] = {element->sender, element->mid};
      const caf::message_id id = caf::make_message_id(requests_);
      lock.unlock();
      role->enqueue(caf::strong_actor_ptr(ctrl()), id, element->move_content_to_message(), unit);
    }
  }

  /// Fails all open requests, and drops the handle to the role. That handle would keep the node
  /// alive, because the role's arguments refer to it.
  void role_has_ended(const caf::error& reason) {
    std::unique_lock lock(mutex_);
    if (reason) ending_ += ": " + to_message(home_system(), reason);
    const caf::actor role = std::exchange(role_, nullptr);
    const auto open = std::exchange(open_, {});
    lock.unlock();
    for (const auto& [number, asker] : open) fail(asker);
  }

 private:
  using Asker = std::pair<caf::strong_actor_ptr, caf::message_id>;

  void fail(const Asker& asker) const {
    answer_request(asker.first, asker.second, caf::make_message(to_error(ending_)));
  }

  /// Passes the role's reply on to whoever asked. CAF's own "receiver down" error is ignored,
  /// because `role_has_ended` fails that request with the real reason.
  void pass_back(caf::mailbox_element& reply) {
    const caf::type_erased_tuple& content = reply.content();
    if (content.match_elements<caf::error>() &&
        content.get_as<caf::error>(0) == caf::sec::request_receiver_down)
      return;
    std::unique_lock lock(mutex_);
    const auto asker = open_.extract(reply.mid.request_id().integer_value());
    lock.unlock();
    if (asker)
      answer_request(asker.mapped().first, asker.mapped().second, reply.move_content_to_message());
  }

  std::mutex mutex_;
  caf::actor role_;
  /// The message that requests fail with after the role has ended. It does not change once `role_`
  /// is empty, so it can then be read without the lock.
  std::string ending_;
  uint64_t requests_ = 0;
  std::map<uint64_t, Asker> open_;
};

}  // namespace

caf::actor make_role_proxy(const std::string& name, const caf::actor& role) {
  caf::actor proxy = make_proxy<RoleProxy>(role->home_system(), name, role);
  role->attach_functor(
      [proxy](const caf::error& reason) { as<RoleProxy>(proxy)->role_has_ended(reason); });
  return proxy;
}

caf::actor role_behind(const caf::actor& proxy) {
  return proxy ? as<RoleProxy>(proxy)->role() : nullptr;
}

}  // namespace troupe
