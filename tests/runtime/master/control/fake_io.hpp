#pragma once

#include <algorithm>
#include <any>
#include <deque>
#include <map>
#include <vector>

#include "runtime/master/control/master_io.hpp"
#include "tests/fixtures/fake_host.hpp"

namespace troupe::test {

/// Records what the master sends to one node or client. A request stays open until the test ends
/// it.
class FakePeer final : public Peer {
 public:
  explicit FakePeer(uint64_t id) : id_(PeerId{id}) {}

  /// All the messages of one type that were sent, oldest first.
  template <class Message>
  std::vector<Message> got() const {
    std::vector<Message> found;
    for (const std::any& message : messages_) {
      if (const auto* typed = std::any_cast<Message>(&message)) found.push_back(*typed);
    }
    return found;
  }
  /// Throws if no message of this type was sent.
  template <class Message>
  Message last() const {
    const std::vector<Message> all = got<Message>();
    return all.at(all.size() - 1);
  }

  /// Whether a request that expects this type of reply is open.
  template <class Reply>
  bool owes() const {
    return owed<Reply>() > 0;
  }
  /// How many open requests expect this type of reply.
  template <class Reply>
  size_t owed() const {
    return static_cast<size_t>(std::ranges::count_if(open_, expects<Reply>));
  }
  /// Answers the oldest open request that expects this type of reply. Throws if there is none.
  template <class Reply>
  void answer(Reply reply = {}) {
    take<Reply>().answer(std::move(reply));
  }
  /// Refuses the oldest open request that expects this type of reply. Throws if there is none.
  template <class Reply>
  void refuse(const Refusal& refusal) {
    take<Reply>().refuse(refusal);
  }

  PeerId id() const override { return id_; }
  void watch() override {}
  void tell(Notice notice) override {
    std::visit([this](const auto& message) { messages_.emplace_back(message); }, notice);
  }
  void ask(pb::Prepare request, Responder<pb::Prepared> then) override { note(request, then); }
  void ask(pb::Describe request, Responder<pb::Doing> then) override { note(request, then); }
  void ask(pb::ClosePass request, Responder<pb::PassClosed> then) override { note(request, then); }
  void ask(pb::Hold request, Responder<pb::Held> then) override { note(request, then); }
  void ask(pb::Capture request, Responder<pb::TableFiles> then) override { note(request, then); }
  void ask(pb::Save request, Responder<pb::SavedPartition> then) override { note(request, then); }
  void ask(pb::CheckFolder request, Responder<pb::Ready> then) override { note(request, then); }

 private:
  template <class Reply>
  static bool expects(const std::any& responder) {
    return responder.type() == typeid(Responder<Reply>);
  }
  template <class Request, class Reply>
  void note(const Request& request, const Responder<Reply>& responder) {
    messages_.emplace_back(request);
    open_.emplace_back(responder);
  }
  template <class Reply>
  Responder<Reply> take() {
    const auto found = std::ranges::find_if(open_, expects<Reply>);
    if (found == open_.end()) throw Error("no open request expects {}", Reply().GetTypeName());
    auto responder = std::any_cast<Responder<Reply>>(*found);
    open_.erase(found);
    return responder;
  }

  PeerId id_;
  std::vector<std::any> messages_;
  std::vector<std::any> open_;
};

/// Holds the master's timers and disk work until the test lets them run.
class FakeIo final : public MasterIo {
 public:
  explicit FakeIo(ManualClock& clock) : clock_(clock) {}

  /// Runs all disk work, and the work that its callbacks add. Returns whether there was any.
  bool run_disk() {
    const bool had_work = !disk_work_.empty();
    while (!disk_work_.empty()) {
      DiskWork next = std::move(disk_work_.front());
      disk_work_.pop_front();
      std::optional<std::string> failure;
      try {
        std::exchange(next.work, nullptr)();
      } catch (const Error& error) {
        failure = error.what();
      }
      failure ? next.fail(*failure) : next.then();
    }
    return had_work;
  }
  /// Moves the clock on, and then runs the timers that are due.
  void advance(std::chrono::nanoseconds by) {
    clock_.advance(by);
    while (!timers_.empty() && timers_.begin()->first <= clock_.now())
      timers_.extract(timers_.begin()).mapped()();
  }
  /// Drops all timers and disk work, as a crash does.
  void clear() {
    timers_.clear();
    disk_work_.clear();
  }

  void after(Seconds delay, Callback then) override {
    timers_.emplace(clock_.now() + std::chrono::ceil<Time::duration>(delay), std::move(then));
  }
  void offload(Callback work, Callback then, OnFailure fail) override {
    disk_work_.push_back({std::move(work), std::move(then), std::move(fail)});
  }
  void tell_kv_directory(pb::KvServers /*servers*/) override {}
  bool has_kv_tables() const override { return false; }
  void exit_own_node() override { has_exited = true; }

  bool has_exited = false;

 private:
  struct DiskWork {
    Callback work;
    Callback then;
    OnFailure fail;
  };

  ManualClock& clock_;
  std::multimap<Time, Callback> timers_;
  std::deque<DiskWork> disk_work_;
};

}  // namespace troupe::test
