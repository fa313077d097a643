#include "runtime/job/resolve.hpp"

#include <google/protobuf/descriptor.h>
#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/input/remote_files.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/job/built_in_models.hpp"
#include "runtime/job/choose_settings.hpp"
#include "runtime/job/describe_input.hpp"
#include "runtime/job/fit_graph.hpp"
#include "runtime/job/graph_flags.hpp"
#include "runtime/job/inherit.hpp"
#include "runtime/job/init_vectors.hpp"
#include "runtime/job/learn_input.hpp"
#include "runtime/job/new_columns.hpp"
#include "runtime/job/recommender_input.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/job/set_field.hpp"
#include "runtime/job/settle_syntax.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/job/validate.hpp"
#include "runtime/params/optimizers/optimizer.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// The default for --push-every in geo mode.
constexpr uint32_t kGeoBatches = 8;

void clear_lists_that_are_set(google::protobuf::Message& base,
                              const google::protobuf::Message& top) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  top.GetReflection()->ListFields(top, &fields);
  for (const auto* field : fields) {
    if (field->is_repeated()) base.GetReflection()->ClearField(&base, field);
  }
}

/// Clears the job's optimiser settings if they belong to an optimiser other than `name`, since one
/// optimiser's settings do not suit another.
void switch_optimizer(pb::Job& job, const std::string& name) {
  if (job.optimizer().has_name() && job.optimizer().name() != name) {
    job.clear_optimizer();
    job.clear_dense_optimizer();
  }
}

/// Whether a --set argument changes the graph. Its key then starts with `graph.`, which may be left
/// off before `layer.` and `table.`.
bool is_for_graph(const std::string& setting) {
  return setting.starts_with("graph.") || setting.starts_with("layer.") ||
         setting.starts_with("table.");
}

/// Applies the --set arguments that are for the graph if `to_graph` is true, and the others if it
/// is false.
void apply_settings(pb::Job& job, const std::vector<std::string>& settings, bool to_graph) {
  for (const std::string& setting : settings) {
    const size_t equals = setting.find('=');
    std::string key = setting.substr(0, equals);
    if (is_for_graph(setting) != to_graph) continue;
    if (to_graph && !key.starts_with("graph.")) key.insert(0, "graph.");
    try {
      if (equals == std::string::npos) throw UsageError("write it as KEY=VALUE");
      const std::string value = setting.substr(equals + 1);
      if (key == "optimizer.name") switch_optimizer(job, value);
      set_field_from_text(job, key, value);
    } catch (const Error& error) {
      throw UsageError("--set {}: {}", setting, error.what());
    }
  }
}

pb::Graph read_graph(Disk& disk, const std::string& model) {
  pb::Graph graph;
  std::string names;
  for (const BuiltInModel& built_in : built_in_models()) {
    names.append(built_in.name).append(", ");
    if (built_in.name != model) continue;
    parse_text(built_in.text, model, graph);
    return graph;
  }
  if (model.empty())
    throw UsageError("the job does not name a model\n  pass --model with {}or a file", names);
  const auto info = disk.info(model);
  if (!info) {
    throw UsageError("there is no model {}\n  choose {}or a graph file", quote(model), names);
  }
  if (info->kind == FileInfo::Kind::kFolder) {
    throw UsageError(
        "{}: this is a folder, not a graph file\n  to continue training a saved model, pass "
        "--init-from",
        model);
  }
  graph = read_text_file<pb::Graph>(disk, model);
  if (graph.name().empty()) graph.set_name(model);
  return graph;
}

/// Reads the feed file into the job. The feed's batch size and pipe command become the job's,
/// unless the job has its own.
void read_feed(Disk& disk, pb::Job& job) {
  pb::Input& input = *job.mutable_input();
  if (input.has_feed_file()) {
    *input.mutable_feed() = read_text_file<pb::DataFeedDesc>(disk, input.feed_file());
    if (input.feed().multi_slot_desc().slots().empty()) {
      throw Error("{}: the feed description declares no slots", input.feed_file());
    }
    input.clear_feed_file();
  }
  if (!input.has_feed()) return;
  pb::DataFeedDesc& feed = *input.mutable_feed();
  if (!input.has_format()) input.set_format("multislot");
  if (!job.has_batch_size() && feed.batch_size() > 0) {
    job.set_batch_size(static_cast<uint32_t>(feed.batch_size()));
  }
  if (!input.has_pipe() && !feed.pipe_command().empty() && feed.pipe_command() != "cat") {
    input.set_pipe(feed.pipe_command());
    spdlog::info("files go through the feed's pipe command `{}`; --pipe '' turns it off",
                 input.pipe());
  }
  feed.clear_batch_size();
  feed.clear_pipe_command();
}

void set_label_kind(pb::Job& job) {
  const pb::Input::LabelKind kind =
      job.input().labels().empty() ? LossNeeds(job.graph()).label_kind : pb::Input::SEVERAL;
  kind == pb::Input::CLASS ? job.mutable_input()->clear_label_kind()
                           : job.mutable_input()->set_label_kind(kind);
}

void fit_graph_and_labels(pb::Job& job) {
  fit_graph_to_input(job);
  set_label_kind(job);
}

/// Sets the input's kind of label, and its default word options, to suit the graph. The word
/// options are left alone if the job starts from a model or reads `converted` records, because the
/// words' ids are then already fixed.
void fit_input_to_graph(pb::Job& job, bool converted) {
  pb::Input& input = *job.mutable_input();
  settle_roles(job);
  set_label_kind(job);
  // A table's text columns have defaults of their own, which do not apply to its categories.
  const Format& format = find_format(input.format());
  if (job.has_init_from() || job.from_last_job() || format.is_table ||
      !takes_option(format, "lowercase"))
    return;
  const pb::Defaults& defaults = job.graph().defaults();
  if (converted) {
    if ((defaults.lowercase() && !input.has_lowercase()) ||
        (defaults.split_punctuation() && !input.has_split_punctuation())) {
      spdlog::warn(
          "the records were converted without the word options that model {} learns best with\n  "
          "convert them with --lowercase{}",
          quote(job.graph().name()), defaults.split_punctuation() ? " --split-punctuation" : "");
    }
    return;
  }
  // N-grams of raw words are too rare to learn from, so --ngrams turns on both word options by
  // default.
  const bool has_ngrams = input.ngrams() > 1;
  if (!input.has_lowercase() && (defaults.lowercase() || has_ngrams)) input.set_lowercase(true);
  if (!input.has_split_punctuation() && (defaults.split_punctuation() || has_ngrams))
    input.set_split_punctuation(true);
}

pb::Optimizer tuned_optimizer(const pb::Graph& graph, const std::string& name) {
  pb::Optimizer optimizer;
  optimizer.set_name(name);
  optimizer.set_learning_rate(find_optimizer(name).default_learning_rate);
  for (const pb::Optimizer& tuned : graph.optimizer()) {
    if (tuned.name() == name) optimizer.MergeFrom(tuned);
  }
  return optimizer;
}

/// Completes the dense parameters' own optimiser, if the job has one. `names_optimizer` says
/// whether the job named the other optimiser, which turns off the graph's default.
void fill_dense_optimizer(pb::Job& job, bool names_optimizer) {
  const pb::Optimizer& usual = job.graph().dense_optimizer();
  const bool takes_usual =
      usual.has_name() && !names_optimizer && parse_mode(job.mode()) != Mode::kGeo;
  if (!job.has_dense_optimizer() && !takes_usual) return;
  const std::string name = job.dense_optimizer().has_name() ? job.dense_optimizer().name()
                           : takes_usual                    ? usual.name()
                                                            : job.optimizer().name();
  pb::Optimizer optimizer = tuned_optimizer(job.graph(), name);
  if (usual.name() == name) optimizer.MergeFrom(usual);
  optimizer.MergeFrom(job.dense_optimizer());
  *job.mutable_dense_optimizer() = optimizer;
}

void fill_defaults(pb::Job& job) {
  const pb::Graph& graph = job.graph();
  const pb::Defaults& defaults = graph.defaults();
  if (!job.has_passes()) job.set_passes(defaults.has_passes() ? defaults.passes() : job.passes());
  if (!job.has_batch_size()) {
    job.set_batch_size(defaults.has_batch_size() ? defaults.batch_size() : job.batch_size());
  }
  if (!job.has_shuffle_records() && defaults.has_shuffle_records()) {
    job.set_shuffle_records(defaults.shuffle_records());
  }
  if (!job.has_min_count() && defaults.has_min_count()) job.set_min_count(defaults.min_count());
  const bool has_own_rule =
      job.has_schedule() || job.optimizer().has_name() || parse_mode(job.mode()) == Mode::kGeo;
  if (!job.has_cool_down() && defaults.cool_down() && !has_own_rule) job.set_cool_down(true);
  if (!job.has_schedule() && defaults.has_schedule()) job.set_schedule(defaults.schedule());
  if (!job.has_clip_norm() && defaults.has_clip_norm()) job.set_clip_norm(defaults.clip_norm());

  std::string name = job.optimizer().name();
  if (parse_mode(job.mode()) == Mode::kGeo) {
    if (name.empty()) name = "sgd";
    if (!job.has_staleness()) job.set_staleness(0);
    if (!job.has_push_every()) job.set_push_every(kGeoBatches);
  }
  if (name.empty()) name = graph.optimizer().empty() ? "adam" : graph.optimizer(0).name();
  const bool names_optimizer = job.optimizer().has_name();
  pb::Optimizer optimizer = tuned_optimizer(graph, name);
  optimizer.MergeFrom(job.optimizer());
  *job.mutable_optimizer() = optimizer;
  fill_dense_optimizer(job, names_optimizer);
}

bool is_built_in_model(const std::string& model) {
  return std::ranges::count(built_in_models(), model, &BuiltInModel::name) > 0;
}

/// Returns a hash of all that the user has said about a job, including the graph in a file.
uint64_t request_of(Disk& disk, const pb::Job& asked, const std::vector<std::string>& settings) {
  std::string more;
  for (const std::string& setting : settings) {
    if (is_for_graph(setting)) more.append(setting) += '\n';
  }
  if (!asked.model().empty() && asked.model() != kUsualModel && !is_built_in_model(asked.model()))
    more += read_graph(disk, asked.model()).SerializeAsString();
  return hash_of_request(asked, more);
}

/// Returns the job's model, or if it has none, the models among which troupe chooses. The name is
/// empty if the job has a graph.
std::vector<std::string> models_of(const pb::Job& job, const std::vector<std::string>& settings) {
  if (job.has_model() && job.has_graph())
    throw UsageError("the job sets both `model` and `graph`\n  remove one of them");
  if (job.model() == kUsualModel)
    return {std::string(find_format(job.input().format()).usual_model)};
  if (job.has_graph() || !job.model().empty() || job.train().empty()) return {job.model()};
  const std::vector<std::string> models = models_to_try(job.input());
  // Flags such as --dim are meant for the richest of the models.
  const bool shapes_graph = job.has_dim() || job.has_init_vectors() || !job.hidden().empty() ||
                            std::ranges::any_of(settings, is_for_graph);
  // A stream grows to be large data, whatever its first records are.
  return shapes_graph || job.has_stream() ? std::vector{models.back()} : models;
}

/// Applies the graph's defaults for a history and for crosses, and clears them so that they are
/// applied only once.
void apply_conditional_defaults(pb::Job& job) {
  if (!job.graph().has_defaults()) return;
  const pb::Defaults defaults = job.graph().defaults();
  job.mutable_graph()->mutable_defaults()->clear_with_history();
  job.mutable_graph()->mutable_defaults()->clear_with_cross();
  const auto apply = [&](const Paths& more) {
    apply_settings(job, {more.begin(), more.end()}, true);
  };
  if (job.input().has_history()) apply(defaults.with_history());
  if (job.input().cross().empty()) return;
  apply(defaults.with_cross());
  // Crosses go on gaining for several passes on some data, and overfit on other data. Validation
  // files tell which it is, and the best pass is kept.
  constexpr uint32_t kValidatedPasses = 4;
  pb::Defaults& now = *job.mutable_graph()->mutable_defaults();
  if (!job.valid().empty() && !now.has_schedule())
    now.set_passes(std::max(now.passes(), kValidatedPasses));
}

/// Returns `job` with the graph and the defaults of `model`, unless it has a graph already.
pb::Job with_model(Disk& disk, pb::Job job, const std::string& model,
                   const std::vector<std::string>& settings) {
  if (!job.has_graph()) *job.mutable_graph() = read_graph(disk, model);
  job.clear_model();
  apply_conditional_defaults(job);
  if (job.has_init_vectors() && !job.has_dim() && !job.has_init_vectors_table() &&
      follows_dim(job.graph())) {
    if (const auto width = width_of_vectors(disk, job)) job.set_dim(*width);
  }
  move_flags_into_graph(job);
  apply_settings(job, settings, true);
  fill_defaults(job);
  return job;
}

/// Returns the job whose model `asked` starts from, or nothing if it starts a new model.
std::optional<pb::Job> parent_of(Disk& disk, const pb::Job& asked,
                                 const std::function<pb::Job()>& last_job) {
  if (!asked.from_last_job()) {
    if (!asked.has_init_from()) return std::nullopt;
    return read_model(disk, asked.init_from()).job();
  }
  if (asked.has_init_from()) throw UsageError("--continue and --init-from cannot be used together");
  if (!last_job) {
    throw UsageError(
        "--continue needs --master\n  to continue training a saved model, pass --init-from");
  }
  return last_job();
}

void settle_storage(Disk& disk, pb::Job& asked) {
  pb::Input& input = *asked.mutable_input();
  Paths paths = asked.train();
  for (const Paths* more : {&asked.valid(), &asked.test(), &asked.past()}) paths.MergeFrom(*more);
  choose_storage(disk, paths, input);
  if (input.has_storage()) complete_storage(*input.mutable_storage());
}

/// Chooses what the user has left open for a new model. `job` has the first of `models`.
pb::Job with_chosen_settings(const SettingsSearch& search, pb::Job job,
                             const std::vector<std::string>& models,
                             const std::vector<std::string>& settings) {
  const pb::Job& given = search.given;
  if (LossNeeds(job.graph()).ranks_items) {
    suit_to_events(search.sample.all(), given, job);
    return job;
  }
  if (given.has_graph() || !given.model().empty() || job.input().has_history()) {
    suit_to_small_data(search, job);
    return job;
  }
  std::vector<pb::Job> candidates;
  for (const std::string& model : models) {
    pb::Job& candidate =
        candidates.emplace_back(with_model(search.host.disk, given, model, settings));
    *candidate.mutable_input() = job.input();
    if (job.has_shuffle_records()) candidate.set_shuffle_records(job.shuffle_records());
    if (job.has_dictionary()) *candidate.mutable_dictionary() = job.dictionary();
    fit_graph_and_labels(candidate);
  }
  return choose_model(search, std::move(candidates));
}

}  // namespace

void overlay(pb::Job& base, const pb::Job& top) {
  if (top.has_model() || top.has_graph()) {
    base.clear_model();
    base.clear_graph();
  }
  if (top.input().has_feed_file() || top.input().has_feed()) {
    base.mutable_input()->clear_feed_file();
    base.mutable_input()->clear_feed();
  }
  if (top.optimizer().has_name()) switch_optimizer(base, top.optimizer().name());
  if (top.dense_optimizer().has_name() && base.dense_optimizer().has_name() &&
      top.dense_optimizer().name() != base.dense_optimizer().name()) {
    base.clear_dense_optimizer();
  }
  clear_lists_that_are_set(base, top);
  clear_lists_that_are_set(*base.mutable_input(), top.input());
  base.MergeFrom(top);
}

pb::Job with_settings(pb::Job asked, const std::vector<std::string>& settings) {
  apply_settings(asked, settings, false);
  return asked;
}

std::vector<std::string> graph_settings(std::vector<std::string> settings) {
  std::erase_if(settings, [](const std::string& setting) { return !is_for_graph(setting); });
  return settings;
}

pb::Job with_request(Disk& disk, pb::Job asked, const std::vector<std::string>& settings) {
  apply_settings(asked, settings, false);
  read_feed(disk, asked);
  take_vectors_from_init_from(disk, asked);
  if (!asked.has_choices()) asked.mutable_choices()->set_request(request_of(disk, asked, settings));
  return asked;
}

pb::Job resolve_job(const Host& host, pb::Job asked, const ResolveOptions& options) {
  asked = with_request(host.disk, std::move(asked), options.settings);
  const std::optional<pb::Job> parent = parent_of(host.disk, asked, options.last_job);
  pb::Job job = parent ? inheritance(*parent) : pb::Job();
  if (parent) job.mutable_input()->clear_group();
  pb::Input& input = *asked.mutable_input();
  settle_storage(host.disk, asked);
  if (!parent && input.format().empty()) input.set_format(format_of_files(host, asked));
  const bool converted = input.format() == "recordio";
  if (converted) {
    // RecordIO files are always recognised by their first bytes. --format recordio only says that
    // the input's description is to be taken from the records.
    input.clear_format();
    if (!parent) *job.mutable_input() = converted_input(host, asked);
  }
  if (parse_mode(asked.mode()) == Mode::kGeo) switch_optimizer(job, "sgd");
  overlay(job, asked);

  const pb::Job given = job;
  const std::vector<std::string> models = models_of(given, options.settings);
  job = with_model(host.disk, given, models[0], options.settings);
  fit_input_to_graph(job, converted);
  if (!parent && !converted) settle_syntax(host, job);
  if (parent) add_new_columns(host, job, *parent);
  TrainingSample sample(host, job);
  describe_input(host, job, sample);
  warn_of_idle_ignore(host, job, input.ignore());
  if (!parent && options.fitting != Fitting::kColumns) {
    validate(job);
    learn_input(job, sample);
  }
  fit_graph_and_labels(job);
  if (parent) reconcile_with_parent(job, *parent);
  validate(job);
  if (job.has_init_vectors()) check_init_vectors(host, job);
  if (parent || options.fitting != Fitting::kSettings || job.train().empty()) return job;
  return with_chosen_settings({host, sample, given, options.check}, std::move(job), models,
                              options.settings);
}

}  // namespace troupe
