#include "actors/roles/remote_slot.hpp"

namespace troupe {
namespace {

ShardAnswer answer_in(const Arrival& arrival) {
  try {
    ShardReply reply;
    arrival.parse(reply);
    return reply;
  } catch (const Error& error) {
    return Refusal{error.what()};
  }
}

}  // namespace

void RemoteSlot::train(pb::Parcel parcel, std::shared_ptr<const ShardLinks> shards) {
  shards_ = std::move(shards);
  waited_ = {};
  work([this, parcel = std::move(parcel)]() mutable { return loop_->take(std::move(parcel)); });
}

void RemoteSlot::ask_again(std::shared_ptr<const ShardLinks> shards) {
  shards_ = std::move(shards);
  work([this] { return std::move(requests_); });
}

void RemoteSlot::work(std::function<RemoteTrainingLoop::Next()> step) {
  post(worker_, [this, self = shared_from_this(), step = std::move(step)] {
    try {
      RemoteTrainingLoop::Next next = step();
      if (auto* report = std::get_if<pb::Report>(&next)) {
        report->set_shard_seconds(waited_.count());
        return callbacks_.finished(std::move(*report));
      }
      requests_ = std::move(std::get<std::vector<ShardRequest>>(next));
      send_requests();
    } catch (...) {
      callbacks_.failed(explain_current_exception());
    }
  });
}

void RemoteSlot::send_requests() {
  answers_.assign(requests_.size(), {});
  unanswered_ = requests_.size() + 1;
  asked_ = clock_.now();
  for (size_t rank = 0; rank < requests_.size(); ++rank) {
    auto take = [this, self = shared_from_this(), rank](ShardAnswer answer) {
      answers_[rank] = std::move(answer);
      count_answer();
    };
    const ShardRequest& request = requests_[rank];
    if (const auto& link = shards_->links[rank]) {
      link->call(
          request.head, [take = std::move(take)](const Arrival& reply) { take(answer_in(reply)); },
          request.payload);
    } else {
      serve_on(shards_->own_shard, request, std::move(take));
    }
  }
  count_answer();
}

void RemoteSlot::count_answer() {
  if (--unanswered_ > 0) return;
  std::vector<ShardReply> replies;
  replies.reserve(answers_.size());
  for (ShardAnswer& answer : answers_) {
    if (const auto* refusal = std::get_if<Refusal>(&answer))
      return callbacks_.refused(replies.size(), refusal->message,
                                std::exchange(was_refused_, true));
    replies.push_back(std::move(std::get<ShardReply>(answer)));
  }
  was_refused_ = false;
  requests_.clear();
  waited_ += clock_.now() - asked_;
  work([this, replies = std::move(replies)]() mutable {
    return loop_->answered(std::move(replies));
  });
}

}  // namespace troupe
