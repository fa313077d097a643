#include <spdlog/spdlog.h>

#include "actors/node/node.hpp"
#include "runtime/master/job/dataset_queue.hpp"
#include "runtime/storage/ledger.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxDatasets = 4096;
constexpr uint32_t kMaxDatasetTasks = 10'000'000;
constexpr const char* kDatasetPrefix = "dataset/";
constexpr const char* kSaverPrefix = "saver/";
/// After a restart, the master waits this long for clients to say which tasks they hold. They call
/// at least once a second.
constexpr std::chrono::seconds kTimeToReturn{2};

/// Hands the tasks of named datasets to clients that run a training loop of their own, and lets one
/// client at a time save the model.
class TaskMasterState {
 public:
  TaskMasterState(TaskMaster::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)) {
    on_down(self, [this](const caf::actor_addr& client, const std::string&) {
      clients_.erase(client.id());
      for (auto& [name, queue] : datasets_) queue.leave(client.id());
    });
    if (!node_->ledger) return;
    for (const std::string& key : node_->ledger->keys(kDatasetPrefix)) {
      pb::Dataset dataset;
      node_->ledger->get(key, dataset);
      datasets_.try_emplace(dataset.name(), dataset, now() + kTimeToReturn);
    }
    for (const std::string& key : node_->ledger->keys(kSaverPrefix)) {
      pb::SaveRequest request;
      node_->ledger->get(key, request);
      savers_[request.dataset()] = {request.trainer(), now(), Seconds(request.seconds())};
    }
  }

  caf::result<pb::DatasetNews> hear(const pb::DatasetCall& call) {
    const caf::strong_actor_ptr& client = self_->current_sender();
    if (clients_.insert(client->id()).second) self_->monitor(client);
    try {
      DatasetQueue& queue = queue_for(call);
      const uint64_t before = queue.revision();
      const pb::DatasetNews news = queue.hear(client->id(), call, now());
      if (queue.revision() != before) keep(kDatasetPrefix + call.dataset().name(), queue.save());
      return news;
    } catch (const Error& error) {
      return to_error(error.what());
    }
  }

  caf::result<pb::SaveAnswer> request_save(const pb::SaveRequest& request) {
    if (!savers_.contains(request.dataset()) && !make_room_for_saver()) {
      return to_error(fmt::format(
          "the models of {} datasets are being saved, and a master takes no more\n  ask again "
          "when one of those rights has run out",
          kMaxDatasets));
    }
    Saver& saver = savers_[request.dataset()];
    pb::SaveAnswer answer;
    answer.set_granted(saver.trainer == request.trainer() || now() - saver.since >= saver.time);
    if (!answer.granted()) return answer;
    saver = {request.trainer(), now(), Seconds(request.seconds())};
    keep(kSaverPrefix + request.dataset(), request);
    return answer;
  }

 private:
  /// The client that has the right to save, and for how long it has it.
  struct Saver {
    std::string trainer;
    Time since;
    Seconds time{0};
  };

  Time now() const { return node_->host.clock.now(); }

  /// Forgets the rights that have run out, if there are too many. Returns whether there is room.
  bool make_room_for_saver() {
    if (savers_.size() < kMaxDatasets) return true;
    std::erase_if(savers_, [this](const auto& entry) {
      const bool is_over = now() - entry.second.since >= entry.second.time;
      if (is_over && node_->ledger) node_->ledger->erase(kSaverPrefix + entry.first);
      return is_over;
    });
    return savers_.size() < kMaxDatasets;
  }

  DatasetQueue& queue_for(const pb::DatasetCall& call) {
    const pb::Dataset& dataset = call.dataset();
    const auto known = datasets_.find(dataset.name());
    if (known != datasets_.end()) {
      if (known->second.fingerprint() == dataset.fingerprint()) return known->second;
      if (known->second.has_clients()) {
        throw Error(
            "other clients are reading other files, or other tasks of them, as dataset {}\n"
            "  give this one another name",
            quote(dataset.name()));
      }
      datasets_.erase(known);
    }
    if (datasets_.size() == kMaxDatasets || dataset.tasks() - 1 >= kMaxDatasetTasks) {
      throw Error("a master takes {} datasets, of 1 to {} tasks", kMaxDatasets, kMaxDatasetTasks);
    }
    const Time opens_at = call.opens() ? now() : now() + kTimeToReturn;
    return datasets_.try_emplace(dataset.name(), dataset, opens_at).first->second;
  }

  /// Puts a change in the ledger, and commits it soon. No reply waits for the commit, because
  /// losing it only means that some tasks are read again.
  void keep(const std::string& key, const Ledger::Message& message) {
    if (!node_->ledger) return;
    node_->ledger->put(key, message);
    if (std::exchange(committing_, true)) return;
    after(self_, std::chrono::milliseconds(50), [this] {
      committing_ = false;
      commit(
          self_, *node_, {}, [] {}, [](const std::string& reason) { spdlog::warn(reason); });
    });
  }

  TaskMaster::pointer self_;
  std::shared_ptr<Node> node_;
  std::map<std::string, DatasetQueue> datasets_;
  std::map<std::string, Saver> savers_;
  std::set<caf::actor_id> clients_;
  bool committing_ = false;
};

TaskMaster::behavior_type task_master_behavior(TaskMaster::pointer self,
                                               const std::shared_ptr<Node>& node) {
  explain_exceptions(self);
  auto state = std::make_shared<TaskMasterState>(self, node);
  return {[state](const pb::DatasetCall& call) { return state->hear(call); },
          [state](const pb::SaveRequest& request) { return state->request_save(request); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

TaskMaster spawn_task_master(const std::shared_ptr<Node>& node) {
  return node->system.spawn(task_master_behavior, node);
}

}  // namespace troupe
