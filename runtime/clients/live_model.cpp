#include "runtime/clients/live_model.hpp"

#include "runtime/clients/master_caller.hpp"
#include "runtime/clients/wait_limit.hpp"
#include "runtime/data/input/read_batches.hpp"
#include "runtime/inference/predictor.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "runtime/params/remote/shard_router.hpp"

namespace troupe {

/// The model and the links to its shards, as they are during one epoch.
class LiveEpoch {
 public:
  LiveEpoch(Transport& transport, const Address& master, const pb::Live& live, WaitLimit wait_limit)
      : input_(live.job().input()),
        wait_limit_(std::move(wait_limit)),
        predictor_(
            live.job(), [this](Exchange& exchange) { pull(exchange); }, 1),
        router_(predictor_.network().tables(), live.job(), live.shards_size(), live.epoch()) {
    for (const pb::NodeInfo& shard : live.shards())
      links_.push_back(Link::dial(transport, Address::parse(shard.address()).seen_by(master)));
  }
  LiveEpoch(const LiveEpoch&) = delete;
  LiveEpoch& operator=(const LiveEpoch&) = delete;
  ~LiveEpoch() {
    for (const auto& link : links_) link->connection().close();
  }

  std::string predict(const std::string& text) {
    // Each call counts as a stage, so that it pulls the dense weights anew.
    router_.set_stage(++calls_);
    std::string lines;
    for_each_batch_of(text, input_,
                      [&](const pb::Batch& batch) { lines += predictor_.predict(batch); });
    return lines;
  }

 private:
  void pull(Exchange& exchange) {
    router_.add_pull(exchange, std::nullopt);
    std::vector<std::future<ShardReply>> asked;
    for (const ShardRequest& request : router_.finish())
      asked.push_back(links_[asked.size()]->ask<ShardReply>(request.head, request.payload));
    std::vector<ShardReply> replies;
    try {
      for (auto& reply : asked) {
        if (!wait_limit_.until_ready(reply)) throw Error("it gives no answer");
        replies.push_back(reply.get());
      }
    } catch (const Error& error) {
      throw Error("shard {}: {}", replies.size(), error.what());
    }
    router_.take(std::move(replies), exchange);
  }

  pb::Input input_;
  WaitLimit wait_limit_;
  Predictor predictor_;
  ShardRouter router_;
  uint32_t calls_ = 0;
  std::vector<std::shared_ptr<Link>> links_;
};

class LiveModel::Parts {
 public:
  explicit Parts(const ClusterOptions& options)
      : wait_limit_{options.timeout},
        address_(Address::parse(options.master)),
        transport_(options.security),
        master_(transport_, address_, options.timeout) {}

  std::string predict(const std::string& text) {
    try {
      if (epoch_) return epoch_->predict(text);
    } catch (const Error&) {
      // Retry with the current epoch after any error. Even a bad row may be valid for a later job.
      epoch_.reset();
    }
    epoch_.emplace(transport_, address_, master_.ask<pb::Live>(pb::LiveRequest()), wait_limit_);
    return epoch_->predict(text);
  }

 private:
  WaitLimit wait_limit_;
  Address address_;
  TcpTransport transport_;
  MasterCaller master_;
  std::optional<LiveEpoch> epoch_;
};

LiveModel::LiveModel(const ClusterOptions& options) : parts_(std::make_unique<Parts>(options)) {}

LiveModel::~LiveModel() = default;

std::string LiveModel::predict(const std::string& text) { return parts_->predict(text); }

}  // namespace troupe
