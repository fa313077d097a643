#include "runtime/base/error.hpp"
#include "runtime/kernels/losses.hpp"
#include "runtime/nn/layers/kinds.hpp"
#include "runtime/nn/losses/negatives.hpp"
#include "runtime/nn/losses/ranking.hpp"
#include "runtime/nn/losses/triple_queries.hpp"

namespace troupe {
namespace {

/// The loss for knowledge graph embeddings. A triple's loss is the mean of the losses for
/// predicting its tail and for predicting its head. The layer's prediction is the tail's score.
class TripleLoss final : public Layer {
 public:
  TripleLoss(Wiring& wiring, const GatheredRows& entities, const GatheredRows& relations)
      : settings_(wiring.layer().triple_loss()),
        vocabulary_(wiring.vocabulary()),
        all_slots_(wiring.schema().id_slots.size()),
        slots_{wiring.id_slot_input(0), wiring.id_slot_input(1), wiring.id_slot_input(2)},
        similarity_(TripleQueries::similarity_of(settings_.score())),
        made_(settings_, entities, relations),
        contrast_(settings_.contrast(), similarity_, settings_.temperature(), entities.table,
                  entities.width),
        candidates_(entities),
        outcome_(wiring.make_outcome(1)) {}

  void collect_keys(const Step& step) override {
    const size_t count = step.records;
    for (GatheredRows* rows : used_rows()) rows->ids.resize(2 * count);
    for (size_t i = 0; i < count; ++i) {
      made_.entities.ids[i] = contrast_.answers.ids[count + i] = part_of(step, i, 0);
      made_.entities.ids[count + i] = contrast_.answers.ids[i] = part_of(step, i, 2);
      made_.relations.ids[i] = part_of(step, i, 1);
      made_.relations.ids[count + i] =
          made_.relations.ids[i] + (settings_.inverse_relations() ? TripleQueries::kInverse : 0);
    }
    Random random{step.batch.seed()};
    contrast_.negatives.ids.resize(step.purpose == Purpose::kPredict ? 1 : settings_.negatives());
    for (uint64_t& id : contrast_.negatives.ids) id = vocabulary_.ids()[vocabulary_.draw(random)];
    contrast_.offsets.assign(2 * count + contrast_.negatives.ids.size(), settings_.gamma());
    for (GatheredRows* rows : used_rows()) rows->collect(step);
    contrast_.negatives.collect(step);
    if (step.purpose != Purpose::kTest) return;
    candidates_.ids.assign(vocabulary_.ids().begin(), vocabulary_.ids().end());
    candidates_.collect(step);
  }

  void forward(const Step& step) override {
    made_.forward(step);
    outcome_.loss = contrast_.forward(step, made_.queries) / 2;
    outcome_.counts.clear_ranks();
    if (step.purpose == Purpose::kTrain) outcome_.loss += penalise(false) / 2;
    if (step.purpose == Purpose::kTest) rank(step);
    const size_t width = made_.queries.width;
    const OutputView scores = outcome_.predictions.start_forward(step.records);
    for (size_t i = 0; i < step.records; ++i) {
      score_pairs(similarity_, {made_.queries.row(i), 1, width},
                  {contrast_.answers.row(i), 1, width}, scores.part(i, 0, 1, 1));
      scores.at(i, 0) += settings_.gamma();
    }
  }

  void backward(const Step& step) override {
    shares_.resize(2 * step.records);
    for (size_t i = 0; i < shares_.size(); ++i) shares_[i] = step.share(i % step.records) / 2;
    contrast_.backward(shares_, made_.queries);
    made_.backward();
    penalise(true);
    for (GatheredRows* rows : used_rows()) rows->scatter(step);
    contrast_.negatives.scatter(step);
  }

 private:
  std::array<GatheredRows*, 3> used_rows() {
    return {&made_.entities, &made_.relations, &contrast_.answers};
  }

  uint64_t part_of(const Step& step, size_t record, size_t part) const {
    const auto ids = ids_in(step.batch, all_slots_, record, slots_[part]);
    if (ids.size() != 1)
      throw Error(
          "a triple needs exactly one id in each of its three slots, but a record has a slot with "
          "{} ids",
          ids.size());
    return ids[0];
  }

  /// Returns the N3 penalty on each query's entity, relation and answer, and if `backward` is set
  /// adds its gradient. Each entity is the given entity of one query and the answer of another, so
  /// the given entities are counted twice in place of the answers.
  double penalise(bool backward) {
    if (settings_.n3() == 0) return 0;
    double sum = 0;
    const auto add = [&](GatheredRows& rows, float strength) {
      for (size_t i = 0; i < rows.records; ++i) {
        sum += strength * cubed_norm({rows.row(i), rows.width},
                                     TripleQueries::is_complex(settings_.score()),
                                     backward ? strength * shares_[i] : 0,
                                     backward ? rows.gradient_row(i) : nullptr);
      }
    };
    add(made_.entities, 2 * settings_.n3());
    if (settings_.score() != pb::TripleLoss::ROTATE) add(made_.relations, settings_.n3());
    return sum;
  }

  void rank(const Step& step) {
    *outcome_.counts.mutable_ranks() = rank_answers(
        step, similarity_, made_.queries, contrast_.answers, candidates_,
        [&](size_t query, uint64_t id) {
          const uint64_t given = made_.entities.ids[query];
          return query < step.records
                     ? vocabulary_.is_true(given, made_.relations.ids[query], id)
                     : vocabulary_.is_true(id, made_.relations.ids[query - step.records], given);
        });
  }

  pb::TripleLoss settings_;
  const Vocabulary& vocabulary_;
  size_t all_slots_;
  std::array<size_t, 3> slots_;
  Similarity similarity_;
  TripleQueries made_;
  Contrast contrast_;
  GatheredRows candidates_;
  Outcome& outcome_;
  std::vector<float> shares_;
};

}  // namespace

void wire_triple_loss(Wiring& wiring) {
  const pb::TripleLoss& settings = wiring.layer().triple_loss();
  wiring.require_inputs(3);
  require_within("negatives", settings.negatives(), 1, Contrast::kMaxNegatives);
  require_within("temperature", settings.temperature(), 0, 1000);
  require_within("n3", settings.n3(), 0, 1e9);
  if (settings.contrast() == pb::NCE)
    throw Error(
        "triple_loss does not support contrast: NCE, because it draws negatives uniformly\n  use "
        "contrast: NEGATIVE_SAMPLING");
  if (settings.entities() == settings.relations())
    throw Error("entities and relations must name two different tables");
  const auto rows_of = [&](const std::string& name) {
    const size_t table = wiring.use_table(name);
    return GatheredRows(table, wiring.table(table).width());
  };
  const GatheredRows entities = rows_of(settings.entities());
  const GatheredRows relations = rows_of(settings.relations());
  if (TripleQueries::is_complex(settings.score()) && entities.width % 2 != 0) {
    throw Error("its entities are complex numbers, so their table needs an even width, not {}",
                entities.width);
  }
  const size_t wanted = entities.width / (settings.score() == pb::TripleLoss::ROTATE ? 2 : 1);
  if (relations.width != wanted)
    throw Error("its relations must have width {}, not {}", wanted, relations.width);
  wiring.add<TripleLoss>(wiring, entities, relations);
}

}  // namespace troupe
