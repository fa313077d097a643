#include <bit>
#include <numeric>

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

/// Looks up a row for each id in some id slots.
class IdEmbedding final : public Lookup {
 public:
  IdEmbedding(std::vector<size_t> slots, const Wiring& wiring, Embedded& output)
      : Lookup(output),
        slots_(std::move(slots)),
        slots_in_batch_(wiring.schema().id_slots.size()),
        vocabulary_(wiring.vocabulary()) {
    const bool separate_slots = wiring.layer().embedding().separate_slots();
    std::vector<size_t> all(slots_in_batch_);
    std::iota(all.begin(), all.end(), 0);
    takes_batch_as_it_is_ = slots_ == all && !separate_slots && vocabulary_.admits_all();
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
    for (uint32_t i = list == 0 ? 0 : ends[list - 1]; i < ends[list]; ++i) {
      const uint64_t id = batch.ids().data()[i];
      if (!vocabulary_.admits(id)) continue;
      keys_.push_back(salts_.empty() ? id : mix(id) ^ salts_[slot]);
      if (!batch.weights().empty()) output_.weights.push_back(batch.weights().data()[i]);
    }
    output_.ends.push_back(static_cast<uint32_t>(keys_.size()));
  }

  std::vector<size_t> slots_;
  size_t slots_in_batch_;
  const Vocabulary& vocabulary_;
  bool takes_batch_as_it_is_ = false;
  /// With `separate_slots`, a hash of each slot's name, which is mixed into the keys of its ids.
  std::vector<uint64_t> salts_;
};

/// Looks up a row for the range, or bucket, that each value of some float slots falls in.
class BucketEmbedding final : public Lookup {
 public:
  BucketEmbedding(Columns columns, size_t stride, Embedded& output)
      : Lookup(output), columns_(std::move(columns)), stride_(stride) {}

  void collect_keys(const Step& step) override {
    keys_.resize(step.records * columns_.size());
    uint64_t* key = keys_.data();
    const float* floats = step.batch.floats().data();
    for (size_t record = 0; record < step.records; ++record) {
      for (const size_t column : columns_) {
        *key++ = uint64_t{column} << 32 | bucket(floats[record * stride_ + column]);
      }
    }
    output_.ends.resize(keys_.size());
    std::iota(output_.ends.begin(), output_.ends.end(), 1);
    number_keys(step, keys_);
  }

 private:
  /// Returns a value's bucket, which is its sign, its exponent and two more bits. That gives four
  /// buckets for each doubling, at any scale. Saved models use buckets as keys, so this must never
  /// change.
  static uint32_t bucket(float value) { return std::bit_cast<uint32_t>(value + 0.0F) >> 21; }

  Columns columns_;
  size_t stride_;
};

}  // namespace

void wire_embedding(Wiring& wiring) {
  const pb::Embedding& settings = wiring.layer().embedding();
  if (settings.bucket_floats()) {
    Columns columns = wiring.float_slot_inputs();
    Embedded& output = wiring.make_embedded(settings.table(), columns.size());
    wiring.add<BucketEmbedding>(std::move(columns), wiring.schema().floats_per_record(), output);
  } else {
    std::vector<size_t> slots = wiring.id_slot_inputs();
    Embedded& output = wiring.make_embedded(settings.table(), slots.size());
    wiring.add<IdEmbedding>(std::move(slots), wiring, output);
  }
}

}  // namespace troupe
