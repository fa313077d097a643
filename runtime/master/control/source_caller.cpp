#include "runtime/master/control/source_caller.hpp"

#include <spdlog/spdlog.h>

#include "runtime/storage/model_versions.hpp"

namespace troupe {

struct SourceCaller::Work {
  Host host;
  pb::Job job;
  std::string state;
  std::vector<pb::StreamMark> marks;
  std::unique_ptr<StreamSource> source = nullptr;
  std::optional<uint64_t> pinned = {};

  Answer run(const std::vector<pb::StreamRound>& rounds, RoundLimit limit) {
    if (!source) source = make_stream_source(host, job, state, std::move(marks));
    Answer answer;
    try {
      for (const pb::StreamRound& round : rounds) {
        source->release(round);
        answer.released = round.pass();
      }
    } catch (const std::exception& exception) {
      answer.release_failure = explain(exception);
    }
    try {
      answer.news = source->poll(limit);
    } catch (const std::exception& exception) {
      answer.failure = explain(exception);
    }
    try {
      if (!job.output().empty()) pinned = pinned_version(host.disk, job.output());
    } catch (const Error& error) {
      spdlog::debug("the status keeps the pinned version that it had: {}", error.what());
    }
    answer.pinned = pinned;
    return answer;
  }
};

SourceCaller::SourceCaller(const Epoch& epoch, pb::Job job, std::vector<pb::StreamMark> marks)
    : epoch_(epoch),
      patience_(job.input().pipe_timeout_seconds()),
      first_pause_(job.stream().poll_seconds()) {
  const std::string& command = job.input().storage().list_command();
  if (!command.empty() && !epoch.context.allows_pipe(command)) {
    throw Error(
        "the master lists a stream's files, and is not allowed to run the storage's list "
        "command\n  start the master with --allow-pipe");
  }
  job.clear_dictionary();
  work_ = std::make_shared<Work>(
      Work{epoch.context.host, std::move(job), epoch.context.state, std::move(marks)});
}

void SourceCaller::call(std::vector<pb::StreamRound> rounds, RoundLimit limit,
                        std::function<void(Answer&)> then) {
  busy_ = true;
  const auto answer = std::make_shared<Answer>();
  epoch_.context.io.offload_source([work = work_, answer, rounds = std::move(rounds),
                                    limit] { *answer = work->run(rounds, limit); },
                                   epoch_.guarded([this, answer, then = std::move(then)] {
                                     busy_ = false;
                                     take_in(*answer);
                                     then(*answer);
                                   }),
                                   epoch_.failing());
}

void SourceCaller::take_in(const Answer& answer) {
  constexpr Seconds kLongestPause{5};
  const Time now = epoch_.context.host.clock.now();
  if (answer.release_failure && release_warnings_.allows(now)) {
    spdlog::warn("trained input cannot be released yet, and is tried again: {}",
                 *answer.release_failure);
  }
  failure_ = answer.failure;
  if (answer.news) return failing_since_.reset();
  if (!failing_since_) failing_since_ = now;
  const Seconds outage = now - *failing_since_;
  if (outage > patience_) {
    throw Error("{}\n  the source has failed for {:.0f} s; to wait longer, raise --pipe-timeout",
                failure_, outage.count());
  }
  if (poll_warnings_.allows(now))
    spdlog::warn("the source cannot be reached, and is tried again: {}", in_one_line(failure_));
  pause(std::max(first_pause_, std::min(outage / 2, kLongestPause)));
}

void SourceCaller::pause(Seconds time) {
  ++pauses_;
  epoch_.wait(time, [this] { --pauses_; });
}

void SourceCaller::close() {
  epoch_.context.io.offload_source([work = work_] { work->source = nullptr; }, [] {},
                                   [](const std::string& /*why*/) {});
}

}  // namespace troupe
