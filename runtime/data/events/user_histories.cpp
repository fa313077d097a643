#include "runtime/data/events/user_histories.hpp"

#include "runtime/data/events/sorted_events.hpp"
#include "runtime/data/formats/feature_scaler.hpp"

namespace troupe {
namespace {

/// Gathers each user's sorted events into one record, and those records into batches.
class UserGatherer {
 public:
  UserGatherer(const pb::Input& input, const std::function<void(const UserBatch&)>& visit)
      : schema_(schema_of(input)),
        item_slot_(schema_.item_slot.value()),
        history_slot_(schema_.history_slot.value()),
        scaler_(input, schema_),
        visit_(visit) {}

  void add(const SortedEvents::Entry& event) {
    if (event.starts_user) {
      end_user();
      name_ = std::string(event.user_name);
    }
    last_ = event.record;
    // A row's own history comes after the earlier rows' items, which the user has still had.
    const std::span<const uint64_t> own = last_.ids_in(history_slot_);
    if (!std::ranges::equal(own, newest(history_, own.size()))) {
      for (const uint64_t item : own) remember(item, history_);
    }
    for (const uint64_t item : last_.ids_in(item_slot_)) remember(item, history_);
  }

  void finish() {
    end_user();
    if (!batch_.names.empty()) visit_(batch_);
  }

 private:
  void end_user() {
    if (!name_) return;
    set_slot(last_, item_slot_, {});
    set_slot(last_, history_slot_, newest(history_, kMaxHistory));
    scaler_.apply(last_);
    pb::Batch& records = batch_.records;
    for (const uint32_t end : last_.ends)
      records.add_ends(static_cast<uint32_t>(records.ids_size()) + end);
    records.mutable_ids()->Add(last_.ids.begin(), last_.ids.end());
    records.mutable_floats()->Add(last_.floats.begin(), last_.floats.end());
    records.set_records(records.records() + 1);
    batch_.names.push_back(std::move(*name_));
    name_.reset();
    history_.clear();
    if (batch_.names.size() == kInOrder.batch_size) visit_(std::exchange(batch_, {}));
  }

  Schema schema_;
  size_t item_slot_;
  size_t history_slot_;
  FeatureScaler scaler_;
  const std::function<void(const UserBatch&)>& visit_;
  /// The current user's name, last event and items.
  std::optional<std::string> name_;
  Record last_;
  std::vector<uint64_t> history_;
  UserBatch batch_;
};

}  // namespace

void for_each_user_batch(const Host& host, const pb::Job& job,
                         const std::function<void(const UserBatch&)>& visit) {
  SortedEvents events(host, job.input(), SortedEvents::Users::kByName);
  BadRowLog bad_rows(host.disk, job.max_bad_rows(), job.output());
  for_each_event(host, job.input(), job.test(), {EventUse::kRecommend, skip_or_fail(job, bad_rows)},
                 [&](const Event& event) { events.add(event, EventPart::kTest); });
  bad_rows.summarise();
  UserGatherer users(job.input(), visit);
  events.for_each([&](const SortedEvents::Entry& event) { users.add(event); });
  users.finish();
}

}  // namespace troupe
