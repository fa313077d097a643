#include "runtime/master/cluster/stream_log.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe {
namespace {

constexpr const char* kStreamKeys = "stream/";
constexpr const char* kStreamRoundKeys = "stream/round/";
constexpr const char* kStreamMarkKeys = "stream/mark/";

std::string key_of_round(uint32_t round) {
  return fmt::format("{}{:010}", kStreamRoundKeys, round);
}

}  // namespace

StreamLog::StreamLog(Ledger* ledger) : ledger_(ledger) {
  if (ledger == nullptr) return;
  for (const std::string& key : ledger->keys(kStreamRoundKeys)) {
    pb::StreamRound round;
    ledger->get(key, round);
    rounds_[round.pass()].Swap(&round);
  }
}

void StreamLog::erase_all(Ledger& ledger) {
  const auto lock = ledger.together();
  for (const std::string& key : ledger.keys(kStreamKeys)) ledger.erase(key);
}

std::vector<pb::StreamMark> StreamLog::marks() const {
  if (ledger_ == nullptr) return {};
  const std::vector<std::string> keys = ledger_->keys(kStreamMarkKeys);
  std::vector<pb::StreamMark> marks(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) ledger_->get(keys[i], marks[i]);
  return marks;
}

void StreamLog::add(pb::StreamRound round, std::span<const pb::StreamMark> marks,
                    std::span<const std::string> forgotten) {
  if (ledger_ != nullptr) {
    const auto lock = ledger_->together();
    for (const std::string& name : forgotten) ledger_->erase(kStreamMarkKeys + name);
    for (const pb::StreamMark& mark : marks) ledger_->put(kStreamMarkKeys + mark.name(), mark);
    if (!round.tasks().empty()) ledger_->put(key_of_round(round.pass()), round);
  }
  if (!round.tasks().empty()) rounds_[round.pass()].Swap(&round);
}

void StreamLog::note_skipped(uint32_t round, std::span<const uint32_t> tasks) {
  if (tasks.empty()) return;
  pb::StreamRound& kept = rounds_.at(round);
  for (const uint32_t task : tasks) {
    if (std::ranges::find(kept.skipped(), task) == kept.skipped().end()) kept.add_skipped(task);
  }
  if (ledger_ != nullptr) ledger_->put(key_of_round(round), kept);
}

void StreamLog::erase_until(uint32_t last) {
  while (!rounds_.empty() && rounds_.begin()->first <= last) {
    if (ledger_ != nullptr) ledger_->erase(key_of_round(rounds_.begin()->first));
    rounds_.erase(rounds_.begin());
  }
}

}  // namespace troupe
