#include "actors/node/shard_threads.hpp"

#include "actors/node/node.hpp"

namespace troupe {

void ShardThreads::add(Worker worker) {
  const std::lock_guard lock(mutex_);
  threads_.push_back({std::move(worker)});
}

std::vector<Worker> ShardThreads::workers() const {
  const std::lock_guard lock(mutex_);
  std::vector<Worker> workers(threads_.size());
  std::ranges::transform(threads_, workers.begin(), &Thread::worker);
  return workers;
}

void ShardThreads::open(uint64_t epoch, const std::shared_ptr<ParameterStore>& store) {
  {
    const std::lock_guard lock(mutex_);
    epoch_ = store ? std::optional(epoch) : std::nullopt;
    for (Thread& thread : threads_)
      thread.server = store ? std::make_shared<ShardServer>(store) : nullptr;
  }
  release();
}

void ShardThreads::hold() {
  const std::lock_guard lock(mutex_);
  holding_ = true;
}

void ShardThreads::release() {
  std::unique_lock lock(mutex_);
  holding_ = false;
  auto held_back = std::exchange(held_back_, {});
  lock.unlock();
  for (auto& [epoch, work] : held_back) run(epoch, std::move(work));
}

void ShardThreads::run(uint64_t epoch, Work work) {
  std::unique_lock lock(mutex_);
  if (epoch != epoch_) {
    lock.unlock();
    return work(nullptr);
  }
  if (holding_) return void(held_back_.emplace_back(epoch, std::move(work)));
  const Thread& thread = *std::ranges::min_element(
      threads_, {}, [](const Thread& own) { return own.requests->load(); });
  ++*thread.requests;
  // The work is posted under the lock. So whatever the actor gives a worker after `hold` or `open`
  // has returned comes after it.
  post(thread.worker, [server = thread.server, requests = thread.requests, work = std::move(work)] {
    work(server.get());
    --*requests;
  });
}

void ShardThreads::serve(ShardRequest request, Answer answer) {
  const uint64_t epoch = request.head.epoch();
  run(epoch, [request = std::move(request), answer = std::move(answer),
              on_failure = on_failure_](ShardServer* server) {
    if (server == nullptr) return answer(Refusal{kOtherEpoch});
    ShardAnswer result;
    try {
      result = server->serve(request);
    } catch (...) {
      result = Refusal{explain_current_exception()};
      on_failure(request.head.epoch(), std::get<Refusal>(result).message);
    }
    answer(std::move(result));
  });
}

bool ShardThreads::is_holding() const {
  const std::lock_guard lock(mutex_);
  return holding_;
}

size_t ShardThreads::requests() const {
  const std::lock_guard lock(mutex_);
  size_t requests = 0;
  for (const Thread& thread : threads_) requests += *thread.requests;
  return requests;
}

void serve_on(const std::weak_ptr<ShardThreads>& shard, ShardRequest request,
              ShardThreads::Answer answer) {
  const auto threads = shard.lock();
  threads ? threads->serve(std::move(request), std::move(answer)) : answer(role_is_down());
}

}  // namespace troupe
