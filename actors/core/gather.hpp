#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "actors/core/caf.hpp"

namespace troupe {

/// Sends each `requests[i]` to `target_of(i)`, and waits until all have been answered. Then it
/// calls `then(replies)`, or `fail(i, refusal)` for the request whose failure arrived first. There
/// must be at least one request.
template <class Reply, class Self, class TargetOf, class Request, class Then, class Fail>
void gather(Self* self, TargetOf target_of, std::vector<Request> requests, Then then, Fail fail) {
  struct Gathering {
    Then then;
    Fail fail;
    std::vector<Reply> replies;
    size_t left = replies.size();
    std::optional<std::pair<size_t, Refusal>> failure = {};

    void count() {
      if (--left == 0) failure ? fail(failure->first, failure->second) : then(std::move(replies));
    }
  };
  const auto all = std::make_shared<Gathering>(
      Gathering{std::move(then), std::move(fail), std::vector<Reply>(requests.size())});
  for (size_t i = 0; i < requests.size(); ++i) {
    ask(
        self, target_of(i), std::move(requests[i]),
        [all, i](Reply& reply) {
          all->replies[i] = std::move(reply);
          all->count();
        },
        [all, i](const Refusal& refusal) {
          if (!all->failure) all->failure = {i, refusal};
          all->count();
        });
  }
}

}  // namespace troupe
