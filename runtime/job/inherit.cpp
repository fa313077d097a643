#include "runtime/job/inherit.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/paddle_feed.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/data/records/objective.hpp"
#include "runtime/nn/graph_growth.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/params/tables/store_settings.hpp"

namespace troupe {
namespace {

std::string describe_slots(const pb::Input& input, const Schema& schema) {
  std::vector<std::string> floats;
  for (const FloatSlot& slot : schema.float_slots) {
    floats.push_back(fmt::format("{}[{}]", slot.name, slot.width));
  }
  return fmt::format("{} with id slots {}; float slots {}; classes {}", input.format(),
                     list_names(schema.id_slots), list_names(floats), list_names(schema.classes));
}

std::string objective_of(const pb::Job& job) {
  const LossNeeds needs(job.graph());
  return name_of(needs.label_kind == pb::Input::NUMBER ? Objective::kRegression
                 : needs.has_classes                   ? Objective::kMulticlass
                                                       : Objective::kBinary);
}

/// Returns the settings of `input` that say what ids and numbers a row gives, and what its label
/// means, but that the shapes of a model's tables do not show.
std::string reading_of(const pb::Input& input, bool with_classes) {
  pb::Input reading;
  reading.set_lowercase(input.lowercase());
  reading.set_split_punctuation(input.split_punctuation());
  reading.set_ngrams(input.ngrams());
  *reading.mutable_numbers() = input.numbers();
  *reading.mutable_values() = input.values();
  reading.set_value_divisor(input.value_divisor());
  reading.set_positive_label(input.positive_label());
  *reading.mutable_target() = input.target();
  if (with_classes) *reading.mutable_classes() = input.classes();
  return reading.SerializeAsString();
}

void warn_of_lost_state(const pb::Job& job, const pb::Job& parent) {
  if (!parent.optimizer().has_learning_rate() && !job.train().empty()) {
    return spdlog::warn(
        "{}: the model was exported for serving, so the optimizer state starts from zero\n"
        "  to go on where training stopped, start from the model that it was exported from",
        job.init_from());
  }
  if (job.from_last_job()) return;
  const auto warn = [](std::string_view what, const pb::Optimizer& was, const pb::Optimizer& is) {
    if (was.name() == is.name()) return;
    spdlog::warn("{} trained with {}, so {} starts with no optimizer state", what, was.name(),
                 is.name());
  };
  if (!job.has_dense_optimizer() && !parent.has_dense_optimizer())
    return warn("the model was", parent.optimizer(), job.optimizer());
  warn("the model's rows were", parent.optimizer(), job.optimizer());
  warn("the model's dense weights were", dense_optimizer_of(parent), dense_optimizer_of(job));
}

}  // namespace

pb::Job inheritance(const pb::Job& parent) {
  pb::Job job;
  *job.mutable_graph() = parent.graph();
  *job.mutable_input() = parent.input();
  job.mutable_input()->clear_pipe();
  job.mutable_input()->clear_storage();
  *job.mutable_optimizer() = parent.optimizer();
  if (parent.has_dense_optimizer()) *job.mutable_dense_optimizer() = parent.dense_optimizer();
  job.set_batch_size(parent.batch_size());
  job.set_shuffle_records(parent.shuffle_records());
  job.set_task_bytes(parent.task_bytes());
  job.set_partitions(parent.partitions());
  if (parent.has_dispatcher()) job.set_dispatcher(parent.dispatcher());
  if (parent.has_min_count()) job.set_min_count(parent.min_count());
  if (parent.has_admit_after()) job.set_admit_after(parent.admit_after());
  if (parent.has_evict_after()) job.set_evict_after(parent.evict_after());
  if (parent.has_schedule()) job.set_schedule(parent.schedule());
  if (parent.has_final_rate()) job.set_final_rate(parent.final_rate());
  if (parent.has_warm_up()) job.set_warm_up(parent.warm_up());
  if (parent.has_dense_warm_up()) job.set_dense_warm_up(parent.dense_warm_up());
  if (parent.has_cool_down()) job.set_cool_down(parent.cool_down());
  if (parent.has_clip_norm()) job.set_clip_norm(parent.clip_norm());
  if (parent.has_dictionary()) *job.mutable_dictionary() = parent.dictionary();
  return job;
}

void reconcile_with_parent(pb::Job& job, const pb::Job& parent) {
  const Schema theirs = schema_of(parent.input());
  if (job.input().has_feed()) {
    std::vector<uint32_t> widths;
    for (const FloatSlot& slot : theirs.float_slots) {
      widths.push_back(static_cast<uint32_t>(slot.width));
    }
    set_float_widths(*job.mutable_input(), widths);
  }
  const bool may_grow = job.has_init_from() && !job.train().empty();
  const Schema ours =
      schema_of(may_grow ? without_new_columns(job.input(), parent.input()) : job.input());
  if (syntax_of(job.input()) != syntax_of(parent.input()) || ours != theirs) {
    throw Error("{}: the model was trained on other input\n  the model: {}\n  this job: {}",
                job.from_last_job() ? "--continue" : job.init_from(),
                describe_slots(parent.input(), theirs), describe_slots(job.input(), ours));
  }
  if (job.input().objective() != parent.input().objective() &&
      job.input().objective() != objective_of(parent)) {
    throw UsageError(
        "the model was trained with --objective {}, which cannot change\n  leave out --objective",
        objective_of(parent));
  }
  if (job.input().positive_label() != parent.input().positive_label())
    throw UsageError(
        "the model keeps the positive label that it was trained with\n  leave out "
        "--positive-label");
  const auto word_options = [](const pb::Input& input) {
    return std::tuple(input.lowercase(), input.split_punctuation(), input.ngrams());
  };
  if (word_options(job.input()) != word_options(parent.input())) {
    throw UsageError(
        "the options for reading words differ from those that the model was trained with\n  leave "
        "out --lowercase, --split-punctuation and --ngrams");
  }
  if (job.min_count() > 1 && parent.dictionary().ids().empty()) {
    throw UsageError(
        "the model was trained without --min-count, and would lose ids if it were applied now\n  "
        "leave out --min-count");
  }
  if (!parent.input().pipe().empty() && !job.input().has_pipe()) {
    spdlog::warn(
        "the model was trained through the pipe command `{}`, which is not run unless you "
        "pass it with --pipe",
        parent.input().pipe());
  }
  warn_of_lost_state(job, parent);
}

void require_same_reading(const pb::Job& job, const pb::Input& loaded) {
  // A model that has never been trained has no classes, and the job's scan finds them.
  const bool with_classes = !loaded.classes().empty();
  const pb::Input ungrown = without_new_classes(without_new_columns(job.input(), loaded), loaded);
  if (reading_of(ungrown, with_classes) == reading_of(loaded, with_classes)) return;
  throw Error(
      "{}: the model there reads its input otherwise than this job, so it has been replaced since "
      "the job was made\n  submit the job again",
      job.init_from());
}

void require_continuable(const pb::Job& job, const std::optional<pb::Job>& last) {
  if (!last) throw Error("{}", kNoLastJob);
  const auto require = [](bool same, std::string_view what) {
    if (same) return;
    throw Error(
        "--continue: the last job had a different {}\n  use the same one, or start from a saved "
        "model "
        "with --init-from",
        what);
  };
  const auto same_table = [](const pb::TableSpec& a, const pb::TableSpec& b) {
    return a.SerializeAsString() == b.SerializeAsString();
  };
  require(schema_of(job.input()) == schema_of(last->input()), "input description");
  require(std::ranges::equal(tables_of(job.graph(), job.input()),
                             tables_of(last->graph(), last->input()), same_table),
          "model");
  require(job.optimizer().name() == last->optimizer().name(), "optimizer");
  require(dense_optimizer_of(job).name() == dense_optimizer_of(*last).name(), "dense optimizer");
  require(job.dispatcher() == last->dispatcher(), "dispatcher");
  const auto lifetime = [](const pb::Job& some) {
    const pb::Optimizer& rule = some.optimizer();
    const bool shrinks = rule.shrink_every() > 0;
    return std::tuple(some.admit_after(), some.evict_after(), rule.shrink_every(),
                      shrinks ? rule.show_click_decay_rate() : 0,
                      shrinks ? rule.delete_threshold() : 0);
  };
  require(lifetime(job) == lifetime(*last), "rule for admitting or evicting rows");
}

}  // namespace troupe
