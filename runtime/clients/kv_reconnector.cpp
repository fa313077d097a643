#include "runtime/clients/kv_reconnector.hpp"

#include <algorithm>

#include "runtime/net/back_off.hpp"

namespace troupe {
namespace {

constexpr std::chrono::milliseconds kLookEvery{50};

}  // namespace

KvMender::KvMender(Transport& transport, Address master, std::vector<std::shared_ptr<KvLine>> lines,
                   Seconds patience)
    : transport_(transport),
      master_(std::move(master)),
      lines_(std::move(lines)),
      patience_(patience),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

KvMender::~KvMender() {
  thread_ = {};
  for (const auto& line : lines_) line->give_up({"the client was closed"});
}

bool KvMender::any_is_broken() const {
  return std::ranges::any_of(lines_, [](const auto& line) { return line->breakage().has_value(); });
}

void KvMender::run(const std::stop_token& stop) {
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kLookEvery)) {
    const Time deadline = clock_.now() + std::chrono::ceil<Time::duration>(patience_);
    for (BackOff back_off; any_is_broken() && !stop.stop_requested();) {
      mend(stop, deadline);
      std::this_thread::sleep_for(back_off.next());
    }
  }
}

void KvMender::mend(const std::stop_token& stop, Time deadline) {
  const auto master = Link::dial(transport_, master_);
  auto answer = master->ask<pb::KvServers>(pb::KvHello());
  const auto has_answer = [&] { return answer.wait_for(kLookEvery) == std::future_status::ready; };
  while (!has_answer() && !stop.stop_requested() && clock_.now() < deadline) {
  }
  pb::KvServers servers;
  try {
    if (has_answer()) servers = answer.get();
  } catch (const Error&) {
    // The master may be starting again too.
  }
  master->connection().close();
  const bool found = std::cmp_equal(servers.nodes_size(), lines_.size());
  for (size_t rank = 0; rank < lines_.size(); ++rank) {
    const auto breakage = lines_[rank]->breakage();
    if (breakage && clock_.now() >= deadline) {
      lines_[rank]->give_up(
          {fmt::format("{}, and was not back in {:g} s", breakage->reason, patience_.count())});
    } else if (breakage && found) {
      const Address address = Address::parse(servers.nodes(static_cast<int>(rank)).address());
      lines_[rank]->mend(Link::dial(transport_, address.seen_by(master_)));
    }
  }
}

}  // namespace troupe
