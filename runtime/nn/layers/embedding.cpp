#include <bit>
#include <cmath>
#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// The base of the embedding layers. Their output only refers to rows, so they do all their work
/// before the pull, and `forward` has nothing to do.
class Lookup : public Layer {
 public:
  explicit Lookup(Embedded& output) : output_(output) {}
  void forward(const Step& /*step*/) final {}

 protected:
  void number_keys(const Step& step, std::span<const uint64_t> keys) {
    output_.rows.resize(keys.size());
    step.exchange[output_.table].keys.add(keys, output_.rows.data());
  }

  Embedded& output_;
  std::vector<uint64_t> keys_;
};

/// Looks up the same keys as an earlier layer, in another table, as a factorisation machine does
/// for its weights and its vectors. It copies what that layer has found.
class TwinEmbedding final : public Lookup {
 public:
  TwinEmbedding(const Embedded& twin, Embedded& output) : Lookup(output), twin_(twin) {}

  void collect_keys(const Step& step) override {
    step.exchange[output_.table].keys.copy(step.exchange[twin_.table].keys);
    output_.rows = twin_.rows;
    output_.ends = twin_.ends;
    output_.weights = twin_.weights;
  }

 private:
  const Embedded& twin_;
};

/// Looks up a row for each id in some id slots.
class IdEmbedding final : public Lookup {
 public:
  IdEmbedding(std::vector<size_t> slots, const Wiring& wiring, Embedded& output)
      : Lookup(output),
        slots_(std::move(slots)),
        slots_in_batch_(wiring.schema().id_slots.size()),
        vocabulary_(wiring.vocabulary()),
        last_(wiring.layer().embedding().last()) {
    const pb::Embedding& settings = wiring.layer().embedding();
    const bool separate_slots = settings.separate_slots();
    if (settings.has_history_decay()) decay_ = settings.history_decay();
    const std::optional<size_t> history = wiring.schema().history_slot;
    if (history && std::ranges::count(slots_, *history) > 0 && decay_ != 1.0F)
      weighted_slot_ = history;
    std::vector<size_t> all(slots_in_batch_);
    std::iota(all.begin(), all.end(), 0);
    takes_batch_as_it_is_ = slots_ == all && !separate_slots && vocabulary_.admits_all() &&
                            last_ == 0 && !weighted_slot_;
    if (!separate_slots) return;
    for (const std::string& slot : wiring.schema().id_slots) salts_.push_back(stable_hash(slot));
  }

  void collect_keys(const Step& step) override {
    const pb::Batch& batch = step.batch;
    if (takes_batch_as_it_is_) {
      output_.ends.assign(batch.ends().data(), batch.ends().data() + batch.ends_size());
      output_.weights.assign(batch.weights().begin(), batch.weights().end());
      number_keys(step, {batch.ids().data(), static_cast<size_t>(batch.ids_size())});
      return;
    }
    keys_.clear();
    output_.ends.clear();
    output_.weights.clear();
    for (size_t record = 0; record < step.records; ++record) {
      for (const size_t slot : slots_) take_list(batch, record, slot);
    }
    number_keys(step, keys_);
  }

 private:
  void take_list(const pb::Batch& batch, size_t record, size_t slot) {
    const size_t list = record * slots_in_batch_ + slot;
    const uint32_t* ends = batch.ends().data();
    const uint32_t end = ends[list];
    uint32_t begin = list == 0 ? 0 : ends[list - 1];
    if (last_ > 0 && end - begin > last_) begin = end - last_;
    const float* factors = slot == weighted_slot_ ? history_weights(end - begin) : nullptr;
    const float* given = batch.weights().empty() ? nullptr : batch.weights().data();
    for (uint32_t i = begin; i < end; ++i) {
      const uint64_t id = batch.ids().data()[i];
      if (!vocabulary_.admits(id)) continue;
      keys_.push_back(salts_.empty() ? id : mix(id) ^ salts_[slot]);
      if (given == nullptr && !weighted_slot_) continue;
      output_.weights.push_back((given == nullptr ? 1 : given[i]) *
                                (factors == nullptr ? 1 : factors[end - 1 - i]));
    }
    output_.ends.push_back(static_cast<uint32_t>(keys_.size()));
  }

  /// Returns the weights of a history's items, from the newest to the oldest.
  const float* history_weights(uint32_t items) {
    if (!decay_ && items > 0) by_age_.assign(items, 1 / std::sqrt(static_cast<float>(items)));
    while (decay_ && by_age_.size() < items)
      by_age_.push_back(by_age_.empty() ? 1 : by_age_.back() * *decay_);
    return by_age_.data();
  }

  std::vector<size_t> slots_;
  size_t slots_in_batch_;
  const Vocabulary& vocabulary_;
  uint32_t last_;
  std::optional<float> decay_;
  /// The history's slot, if the layer reads it and its items' weights are not all 1.
  std::optional<size_t> weighted_slot_;
  std::vector<float> by_age_;
  bool takes_batch_as_it_is_ = false;
  /// With `separate_slots`, a hash of each slot's name, which is mixed into the keys of its ids.
  std::vector<uint64_t> salts_;
};

/// Looks up a row for the range, or bucket, that each value of some float slots falls in.
class BucketEmbedding final : public Lookup {
 public:
  BucketEmbedding(Columns columns, const Schema& schema, Embedded& output)
      : Lookup(output),
        columns_(std::move(columns)),
        stride_(schema.floats_per_record()),
        schema_(schema) {}

  void collect_keys(const Step& step) override {
    // Only tables have scales. Other formats get a loop that does not look for them, which is
    // faster.
    if (schema_.has_numbers) {
      make_keys(step, [&](float value, size_t column) {
        return bucket(value, schema_.scale_of(column));
      });
    } else {
      make_keys(step, [](float value, size_t /*column*/) { return bucket(value, nullptr); });
    }
    output_.ends.resize(keys_.size());
    std::iota(output_.ends.begin(), output_.ends.end(), 1);
    number_keys(step, keys_);
  }

 private:
  template <class BucketOf>
  void make_keys(const Step& step, BucketOf bucket_of) {
    keys_.resize(step.records * columns_.size());
    uint64_t* key = keys_.data();
    const float* floats = step.batch.floats().data();
    for (size_t record = 0; record < step.records; ++record, floats += stride_) {
      for (const size_t column : columns_)
        *key++ = uint64_t{column} << 32 | bucket_of(floats[column], column);
    }
  }

  /// Returns a value's bucket. With no learned scale, that is its sign, its exponent and two more
  /// bits, which gives four buckets for each doubling. Saved models use buckets as keys, so this
  /// must never change.
  static uint32_t bucket(float value, const NumberScale* scale) {
    if (scale == nullptr) return std::bit_cast<uint32_t>(value + 0.0F) >> 21;
    return is_missing_number(value) ? NumberScale::kMissingRange : scale->range(value);
  }

  Columns columns_;
  size_t stride_;
  Schema schema_;
};

/// Gives each of a table's numbers a few weighted rows, whose sum is a piecewise linear function of
/// the number's place among the quantiles.
///
/// Row 0 gives that function its slope. Then each level divides the quantiles into twice as many
/// parts as the level before it, and the number gets the row of its part. That row's weight rises
/// from 0 at the part's ends to a peak in its middle. So common trends are learned from all the
/// records, and details only where the data insists on them. Saved models depend on these keys and
/// weights, so they must never change.
class SmoothEmbedding final : public Lookup {
 public:
  SmoothEmbedding(Columns columns, const Schema& schema, float level_weight, Embedded& output)
      : Lookup(output),
        columns_(std::move(columns)),
        schema_(schema),
        level_weight_(level_weight) {}

  void collect_keys(const Step& step) override {
    keys_.clear();
    output_.weights.clear();
    output_.ends.clear();
    const float* floats = step.batch.floats().data();
    for (size_t record = 0; record < step.records; ++record, floats += schema_.float_slots.size()) {
      for (const size_t column : columns_) {
        add_rows(uint64_t{column} << 32, floats[column], *schema_.scale_of(column));
        output_.ends.push_back(static_cast<uint32_t>(keys_.size()));
      }
    }
    number_keys(step, keys_);
  }

 private:
  void add_rows(uint64_t first_key, float value, const NumberScale& scale) {
    const auto add = [&](uint32_t row, float weight) {
      keys_.push_back(first_key | row);
      output_.weights.push_back(weight);
    };
    if (is_missing_number(value)) return add(NumberScale::kMissingRange, 1);
    const float place =
        scale.position(value) / std::max(static_cast<float>(scale.knots.size()) - 1, 1.0F);
    add(0, 2 * place - 1);
    float peak = 1;
    for (uint32_t parts = 1; parts < 1U << scale.levels(); parts *= 2) {
      const float scaled = place * static_cast<float>(parts);
      const uint32_t part = std::min(static_cast<uint32_t>(scaled), parts - 1);
      peak *= level_weight_;
      add(parts + part, peak * (1 - std::abs(2 * (scaled - static_cast<float>(part)) - 1)));
    }
  }

  Columns columns_;
  Schema schema_;
  float level_weight_;
};

}  // namespace

bool is_smooth(const pb::Embedding& settings, const Schema& schema, const Columns& columns) {
  return settings.has_level_weight() && std::ranges::all_of(columns, [&](size_t column) {
           return schema.scale_of(column) != nullptr;
         });
}

void wire_embedding(Wiring& wiring) {
  const pb::Embedding& settings = wiring.layer().embedding();
  if (settings.bucket_floats()) {
    if (settings.has_last() || settings.has_history_decay())
      throw Error("last and history_decay apply to ids, and not with bucket_floats");
    Columns columns = wiring.float_slot_inputs();
    Embedded& output = wiring.make_embedded(settings.table(), columns.size());
    require_within("level_weight", settings.level_weight(), 0, 1);
    if (const Embedded* twin = wiring.twin_of(output))
      return wiring.add<TwinEmbedding>(*twin, output);
    if (is_smooth(settings, wiring.schema(), columns))
      return wiring.add<SmoothEmbedding>(std::move(columns), wiring.schema(),
                                         settings.level_weight(), output);
    wiring.add<BucketEmbedding>(std::move(columns), wiring.schema(), output);
  } else {
    if (settings.has_level_weight()) throw Error("level_weight needs bucket_floats: true");
    std::vector<size_t> slots = wiring.id_slot_inputs();
    Embedded& output = wiring.make_embedded(settings.table(), slots.size());
    require_within("history_decay", settings.history_decay(), 0, 1);
    output.is_history = slots.size() == 1 && slots[0] == wiring.schema().history_slot;
    if (const Embedded* twin = wiring.twin_of(output))
      return wiring.add<TwinEmbedding>(*twin, output);
    wiring.add<IdEmbedding>(std::move(slots), wiring, output);
  }
}

}  // namespace troupe
