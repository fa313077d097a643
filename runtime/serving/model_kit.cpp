#include "runtime/serving/model_kit.hpp"

#include <spdlog/spdlog.h>

#include "runtime/data/formats/column_roles.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/serving/json_text.hpp"
#include "runtime/serving/v2_request.hpp"

namespace troupe {
namespace {

struct ServedColumn {
  std::string name;
  std::string kind;
  std::string_view datatype = "BYTES";
  bool is_list = false;
};

std::vector<ServedColumn> served_columns(const pb::Input& input, RequestRows& rows) {
  std::vector<ServedColumn> columns;
  columns.reserve(rows.columns().size());
  for (const std::string& name : rows.columns())
    columns.push_back({name, rows.takes_lines() ? "a line of " + input.format() : "categories"});
  if (rows.takes_lines()) return columns;
  for (const pb::Column& column : input.columns()) {
    const size_t place = rows.place_of(column.name());
    if (place == RequestRows::kUnused || column.kind() == pb::Column::IGNORED) continue;
    columns[place].kind = describe_kind(column);
    if (column.kind() == pb::Column::NUMERIC) columns[place].datatype = "FP64";
    columns[place].is_list = input.has_history() && column.name() == input.history();
  }
  // A recommender takes the items and their features from its catalogue.
  std::erase_if(columns, [&](const ServedColumn& column) {
    return is_for_ranking(input) &&
           (column.name == input.item() || is_item_feature(input, column.name));
  });
  return columns;
}

/// A server never writes to a model's folder, so it does not keep an index that it has built.
std::unique_ptr<ItemIndex> index_to_serve(const ModelVersion& version, const Vectors& items) {
  if (auto kept = load_kept_index(version.find_index, items.width)) return kept;
  spdlog::info(
      "building an index of {} items, which can take minutes\n  to skip this, run troupe recommend "
      "on the model once, which keeps the index in its folder",
      items.size());
  return std::make_unique<ItemIndex>(items, 1);
}

std::shared_ptr<const PreparedVersion> prepare_version(const ModelVersion& version,
                                                       std::shared_ptr<ModelKit> kit,
                                                       size_t most_exact_items) {
  auto prepared = std::make_shared<PreparedVersion>(PreparedVersion{std::move(kit)});
  if (prepared->kit->use() == ModelKit::Use::kNeighbours) return prepared;
  const ModelKit::Loan scorer = prepared->kit->borrow();
  if (prepared->kit->use() == ModelKit::Use::kRecommend) {
    Vectors items = scorer->item_vectors(version);
    // An index takes minutes to build, and a job's next checkpoint would come before that.
    const bool is_exact = items.size() <= most_exact_items || version.folder.empty();
    auto index = is_exact ? nullptr : index_to_serve(version, items);
    prepared->search.emplace(std::move(items), std::move(index));
  } else if (!scorer->rows().takes_lines()) {
    // A row of missing values reads all the dense weights, and fails if they are not finite.
    scorer->rows().clear();
    scorer->rows().grow(1);
    scorer->predict(version);
  }
  return prepared;
}

}  // namespace

ModelKit::ModelKit(std::shared_ptr<const ModelShape> shape, size_t scorers)
    : shape_(std::move(shape)), input_(input_for_requests(shape_->job.input())) {
  try {
    idle_.push_back(std::make_unique<Scorer>(*shape_, input_));
  } catch (const UsageError&) {
    return;
  }
  use_ = idle_[0]->width() == 0 ? Use::kRecommend : Use::kPredict;
  describe(*idle_[0]);
  while (idle_.size() < scorers) {
    InterruptionCheck::poll();
    idle_.push_back(std::make_unique<Scorer>(*shape_, input_));
  }
}

void ModelKit::describe(Scorer& scorer) {
  const Schema schema = schema_of(input_);
  counted_columns_ = schema.id_slots;
  if (!schema.labels.empty()) {
    output_names_ = R"(,"labels":)" + json_array(schema.labels, [](const LabelColumn& label) {
                      return json_string(label.name);
                    });
  } else if (!schema.classes.empty() && !input_.has_positive_label()) {
    output_names_ = R"(,"classes":)" + json_array(schema.classes, json_string);
  }

  const std::vector<ServedColumn> columns = served_columns(input_, scorer.rows());
  const auto as_column = [](const ServedColumn& column) {
    return fmt::format(R"({{"name":{},"kind":{}}})", json_string(column.name),
                       json_string(column.kind));
  };
  v1_description_ =
      fmt::format(R"("route":"{}","takes_lines":{},"columns":{}{})", route(),
                  scorer.rows().takes_lines(), json_array(columns, as_column), output_names_);
  if (use_ != Use::kPredict) return;
  const auto as_input = [](const ServedColumn& column) {
    return fmt::format(R"({{"name":{},"datatype":"{}","shape":[-1{}]}})", json_string(column.name),
                       column.datatype, column.is_list ? ",-1" : "");
  };
  v2_description_ =
      fmt::format(R"("inputs":{},"outputs":[{{"name":"{}","datatype":"{}","shape":[-1{}]}}])",
                  json_array(columns, as_input), kV2Output, scorer.is_precise() ? "FP64" : "FP32",
                  scorer.width() > 1 ? fmt::format(",{}", scorer.width()) : "");
}

std::string_view ModelKit::route() const {
  return use_ == Use::kPredict ? "predict" : use_ == Use::kRecommend ? "recommend" : "neighbours";
}

ModelKit::Loan ModelKit::borrow() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return {std::make_unique<Scorer>(*shape_, input_).release(), {this}};
  }
  Loan loan(idle_.back().release(), {this});
  idle_.pop_back();
  return loan;
}

void ModelKit::GiveBack::operator()(Scorer* scorer) const {
  const std::lock_guard lock(kit->mutex_);
  kit->idle_.emplace_back(scorer);
}

const KeyNames& ModelKit::key_names() {
  std::call_once(names_built_, [this] { names_.emplace(shape_->job); });
  return names_.value();
}

ServedModels::Warm version_preparer(size_t threads, size_t most_exact_items) {
  struct Kits {
    std::mutex mutex;
    std::map<std::string, std::weak_ptr<ModelKit>> by_model;
  };
  return [threads, most_exact_items, kits = std::make_shared<Kits>()](const std::string& name,
                                                                      ModelVersion& version) {
    std::unique_lock lock(kits->mutex);
    std::shared_ptr<ModelKit> kit = kits->by_model[name].lock();
    lock.unlock();
    if (!kit || kit->shape().number != version.shape->number)
      kit = std::make_shared<ModelKit>(version.shape, threads);
    version.prepared = prepare_version(version, kit, most_exact_items);
    lock.lock();
    kits->by_model[name] = kit;
  };
}

}  // namespace troupe
