#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/kernels/skip_gram.hpp"
#include "runtime/nn/gathered_rows.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// The skip-gram loss with negative sampling. As in word2vec, its gradient is that of the sum over
/// pairs of words, not of their mean. Under SGD each window sees the updates of the windows before
/// it, so a batch may be long.
class SkipGram final : public Layer {
 public:
  SkipGram(Wiring& wiring, size_t words, size_t contexts)
      : settings_(wiring.layer().skip_gram()),
        vocabulary_(wiring.vocabulary()),
        all_slots_(wiring.schema().id_slots.size()),
        slots_(wiring.id_slot_inputs()),
        words_(words, wiring.table(words).width()),
        contexts_(contexts, words_.width),
        word_factor_(wiring.table(words).rate_factor()),
        context_factor_(wiring.table(contexts).rate_factor()),
        outcome_(wiring.make_outcome(0)) {}

  [[gnu::flatten]] void collect_keys(const Step& step) override {
    Random random{step.batch.seed()};
    words_.ids.clear();
    windows_.clear();
    outcome_.counts.set_words(0);
    outcome_.counts.set_examples(0);
    for (size_t record = 0; record < step.records; ++record) {
      for (const size_t slot : slots_)
        add_text(ids_in(step.batch, all_slots_, record, slot), step.importance(record), random);
    }
    draw_contexts(random);
    words_.collect(step);
    contexts_.collect(step);
  }

  /// Computes the loss. In training it also writes the gradients, so this layer has no `backward`.
  void forward(const Step& step) override {
    const auto rows = [&](const GatheredRows& of, float factor) {
      TableExchange& table = step.exchange[of.table];
      if (step.purpose != Purpose::kTrain) return SteppedRows{table.rows, nullptr, 0};
      // The loss is the first layer to write gradients, so it may overwrite them.
      table.start_gradients();
      return SteppedRows{table.rows, table.gradients.data(), step.sgd_rate * factor};
    };
    outcome_.loss = train_windows({windows_, words_.numbers.data(), contexts_.numbers.data(),
                                   1 + size_t{settings_.negatives()}, words_.width},
                                  rows(words_, word_factor_), rows(contexts_, context_factor_));
  }

 private:
  /// Decides at random whether subsampling keeps a word whose frequency is `share`.
  bool keeps(float share, Random& random) const {
    if (settings_.subsample() == 0) return true;
    const float rarity = settings_.subsample() / share;
    return random.unit() < std::sqrt(rarity) + rarity;
  }

  void add_text(std::span<const uint64_t> text, float importance, Random& random) {
    const auto begin = static_cast<uint32_t>(words_.ids.size());
    // The work is split into two loops, and neither branches on a random draw, so that cache misses
    // overlap.
    shares_.resize(text.size());
    for (size_t i = 0; i < text.size(); ++i) {
      const auto number = vocabulary_.find(text[i]);
      shares_[i] = number ? vocabulary_.share(*number) : -1;
    }
    uint32_t end = begin;
    words_.ids.resize(begin + text.size());
    for (size_t i = 0; i < text.size(); ++i) {
      words_.ids[end] = text[i];
      end += shares_[i] < 0 ? 0 : static_cast<uint32_t>(keeps(shares_[i], random));
    }
    words_.ids.resize(end);
    uint64_t pairs = 0;
    for (uint32_t centre = begin; centre < end; ++centre) {
      const uint32_t reach = 1 + random.below(settings_.window());
      windows_.push_back({centre - std::min(reach, centre - begin),
                          std::min(centre + reach + 1, end), importance});
      pairs += windows_.back().end - windows_.back().begin - 1;
    }
    outcome_.counts.set_words(outcome_.counts.words() + text.size());
    outcome_.counts.set_examples(outcome_.counts.examples() + pairs);
  }

  /// Lists each window's centre and negatives. Fetching a row costs more than training it, so
  /// windows take their negatives from a pool, in which each is used about kUses times.
  void draw_contexts(Random& random) {
    constexpr size_t kUses = 8;
    pool_.resize((windows_.size() / kUses + 8) * settings_.negatives());
    for (uint64_t& id : pool_) id = vocabulary_.ids()[vocabulary_.draw(random)];
    const uint32_t negatives = settings_.negatives();
    contexts_.ids.resize(words_.ids.size() * (1 + negatives));
    uint64_t* next = contexts_.ids.data();
    for (const uint64_t centre : words_.ids) {
      *next++ = centre;
      for (uint32_t i = 0; i < negatives; ++i)
        *next++ = pool_[random.below(static_cast<uint32_t>(pool_.size()))];
    }
  }

  pb::SkipGram settings_;
  const Vocabulary& vocabulary_;
  size_t all_slots_;
  std::vector<size_t> slots_;
  GatheredRows words_;
  GatheredRows contexts_;
  float word_factor_;
  float context_factor_;
  Outcome& outcome_;
  std::vector<WordWindows::Window> windows_;
  std::vector<uint64_t> pool_;
  /// The frequency of each word of the current text, or -1 for a word that is not in the
  /// vocabulary.
  std::vector<float> shares_;
};

}  // namespace

void wire_skip_gram(Wiring& wiring) {
  const pb::SkipGram& settings = wiring.layer().skip_gram();
  require_within("its window", settings.window(), 1, 1000);
  require_within("negatives", settings.negatives(), 1, 1000);
  require_within("power", settings.power(), 0, 2);
  require_within("subsample", settings.subsample(), 0, 1);
  const size_t words = wiring.use_table(settings.table());
  const size_t contexts = wiring.use_table(settings.context_table());
  if (wiring.table(words).width() != wiring.table(contexts).width())
    throw Error("its tables differ in width");
  wiring.add<SkipGram>(wiring, words, contexts);
}

}  // namespace troupe
