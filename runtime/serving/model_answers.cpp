#include "runtime/serving/model_answers.hpp"

#include <fmt/compile.h>

#include <variant>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/inference/neighbours.hpp"
#include "runtime/serving/json_text.hpp"
#include "runtime/serving/v1_request.hpp"
#include "runtime/serving/v2_request.hpp"

namespace troupe {
namespace {

constexpr const char* kJsonSizeHeader = "Inference-Header-Content-Length";

ModelKit& kit_of(const ModelCall& call) { return *PreparedVersion::of(call.version).kit; }

ModelKit::Loan scorer_for(const ModelCall& call, ModelKit::Use use) {
  ModelKit& kit = kit_of(call);
  if (kit.use() == use) return kit.borrow();
  throw Error(
      "model {} {}\n  use /v1/models/{}:{}", quote(call.name),
      use == ModelKit::Use::kPredict ? "gives no score for a row" : "does not rank items for users",
      call.name, kit.route());
}

/// Appends a JSON array. If `width` is above 1, it holds arrays of that many predictions.
void append_predictions(std::span<const double> predictions, size_t width, bool is_precise,
                        std::string& text) {
  text += '[';
  for (size_t i = 0; i < predictions.size(); ++i) {
    if (i > 0) text += ',';
    if (width > 1 && i % width == 0) text += '[';
    NumberText digits;
    text.append(digits.data(),
                is_precise ? fmt::format_to(digits.data(), FMT_COMPILE("{}"), predictions[i])
                           : fmt::format_to(digits.data(), FMT_COMPILE("{}"),
                                            static_cast<float>(predictions[i])));
    if (width > 1 && (i + 1) % width == 0) text += ']';
  }
  text += ']';
}

/// Ends a JSON object that has at least one field.
HttpResponse with_version(const ModelCall& call, std::string text) {
  text.append(R"(,"model_version":")").append(call.version.name).append("\"}\n");
  return {.body = std::move(text)};
}

size_t json_size_of(const HttpRequest& request) {
  const auto header = request.header(kJsonSizeHeader);
  if (!header) return request.body.size();
  if (const auto size = parse_id(trim(*header))) return *size;
  throw Error("{} must be a whole number", kJsonSizeHeader);
}

NeighbourSearch::Rows rows_of_table(const ModelVersion& version, size_t table) {
  return [&version, table](const NeighbourSearch::Visit& visit) {
    try {
      const pb::TableSpec& spec = version.shape->tables[table];
      if (!is_dense(spec)) return version.for_each_row(table, visit);
      Exchange exchange(version.shape->tables.size());
      version.fill(exchange);
      for (uint64_t row = 0; row < spec.rows(); ++row)
        visit(row, {exchange[table].matrix + row * spec.width(), spec.width()});
    } catch (const Error& error) {
      throw DamagedModel(error.what());
    }
  };
}

using ScoreRequest = std::variant<V1Request, V2Request>;

ScoreRequest read_score_request(const HttpRequest& request, RequestRows& rows) {
  if (request.path.starts_with("/v1/")) return read_v1_request(request.body, rows);
  return read_v2_request(request.body, json_size_of(request), rows);
}

HttpResponse scores_in_v1(const ModelCall& call, const Scorer& scorer, const V1Request& request,
                          std::span<const double> predictions) {
  std::string text;
  text.reserve(96 + 13 * predictions.size());
  text += request.is_columnar ? R"({"outputs":)" : R"({"predictions":)";
  append_predictions(predictions, scorer.width(), scorer.is_precise(), text);
  text += kit_of(call).output_names();
  return with_version(call, std::move(text));
}

HttpResponse scores_in_v2(const ModelCall& call, const Scorer& scorer, const V2Request& request,
                          std::span<const double> predictions) {
  const bool is_precise = scorer.is_precise();
  std::string text = fmt::format(
      R"({{"model_name":{},"model_version":"{}",{}"outputs":[{{"name":"{}","datatype":"{}","shape":[{}{}],)",
      json_string(call.name), call.version.name,
      request.id ? fmt::format(R"("id":{},)", json_string(*request.id)) : "", kV2Output,
      is_precise ? "FP64" : "FP32", predictions.size() / scorer.width(),
      scorer.width() > 1 ? fmt::format(",{}", scorer.width()) : "");
  if (!request.wants_binary) {
    append_predictions(predictions, 1, is_precise, text += R"("data":)");
    text += "}]}\n";
    return {.body = std::move(text)};
  }
  text += fmt::format(R"("parameters":{{"binary_data_size":{}}}}}]}})",
                      predictions.size() * (is_precise ? sizeof(double) : sizeof(float)));
  HttpResponse response{.content_type = "application/octet-stream",
                        .headers = {{kJsonSizeHeader, std::to_string(text.size())}}};
  response.body = std::move(text);
  for (const double value : predictions) {
    is_precise ? append_number(response.body, value)
               : append_number(response.body, static_cast<float>(value));
  }
  return response;
}

HttpResponse write_scores(const ModelCall& call, const Scorer& scorer, const ScoreRequest& request,
                          std::span<const double> predictions) {
  if (const auto* v1 = std::get_if<V1Request>(&request))
    return scores_in_v1(call, scorer, *v1, predictions);
  return scores_in_v2(call, scorer, std::get<V2Request>(request), predictions);
}

}  // namespace

HttpResponse answer_scores(const ModelCall& call) {
  const ModelKit::Loan scorer = scorer_for(call, ModelKit::Use::kPredict);
  const ScoreRequest request = read_score_request(call.request, scorer->rows());
  const std::span<const double> predictions = scorer->predict(call.version);
  call.metrics.add_values(kit_of(call), scorer->rows().size(), scorer->counts());
  return write_scores(call, *scorer, request, predictions);
}

void answer_scores_together(const ModelCall& call, std::span<HttpTurn* const> turns) {
  struct Pooled {
    HttpTurn* turn = nullptr;
    ScoreRequest request;
    size_t predictions = 0;
  };
  const ModelKit::Loan scorer = scorer_for(call, ModelKit::Use::kPredict);
  scorer->clear_pool();
  std::vector<Pooled> pooled;
  pooled.reserve(turns.size());
  for (HttpTurn* turn : turns) {
    ScoreRequest request = read_score_request(*turn->request, scorer->rows());
    if (scorer->rows().has_context() || scorer->rows().size() == 0) continue;
    scorer->add_to_pool();
    pooled.push_back({turn, std::move(request), scorer->rows().size() * scorer->width()});
  }
  if (pooled.empty()) return;
  std::span<const double> rest = scorer->predict_pool(call.version);
  call.metrics.add_values(kit_of(call), rest.size() / scorer->width(), scorer->counts());
  for (const Pooled& one : pooled) {
    one.turn->response = write_scores(call, *scorer, one.request, rest.first(one.predictions));
    rest = rest.subspan(one.predictions);
  }
}

HttpResponse answer_recommend(const ModelCall& call) {
  const ModelKit::Loan scorer = scorer_for(call, ModelKit::Use::kRecommend);
  const V1Request request = read_v1_request(call.request.body, scorer->rows());
  if (scorer->rows().size() * request.top_k > RequestLimits::kResults)
    throw Error(R"(the rows times "top_k" may be at most {})", RequestLimits::kResults);
  const std::vector<Ranking> rankings = scorer->recommend(
      call.version, PreparedVersion::of(call.version).search.value(), request.top_k);
  call.metrics.add_values(kit_of(call), rankings.size(), scorer->counts());
  const pb::Items& items = call.version.shape->job.dictionary().items();
  const auto as_item = [&](const ScoredItem& found) {
    return fmt::format(R"({{"item":{},"score":{}}})",
                       json_string(items.names(static_cast<int>(found.item))), found.score);
  };
  const auto as_list = [&](const Ranking& ranking) { return json_array(ranking, as_item); };
  return with_version(call, fmt::format(R"({{"recommendations":{},"cold_users":{})",
                                        json_array(rankings, as_list), scorer->cold_users()));
}

HttpResponse answer_neighbours(const ModelCall& call) {
  RequestRows words;
  const V1Request request = read_v1_request(call.request.body, words);
  if (words.size() > RequestLimits::kWords)
    throw Error("a request for neighbours may have at most {} words", RequestLimits::kWords);
  const ModelShape& shape = *call.version.shape;
  const size_t table = choose_table(shape.tables, request.table, R"("table")");
  const NeighbourSearch search(shape.job, shape.tables[table], kit_of(call).key_names(),
                               rows_of_table(call.version, table));
  std::vector<std::vector<Neighbour>> found(words.size());
  for (size_t row = 0; row < found.size(); ++row) {
    try {
      found[row] = search.nearest(std::string(words.line(row)), request.top_k);
    } catch (const Error& error) {
      throw Error("{}: {}", RequestRows::name_of(row), error.what());
    }
  }
  const auto as_word = [&](const Neighbour& near) {
    return fmt::format(R"({{"word":{},"cosine":{}}})", json_string(search.word_of(near.key)),
                       std::isfinite(near.cosine) ? near.cosine : 0);
  };
  const auto as_list = [&](const auto& nearest) { return json_array(nearest, as_word); };
  return with_version(call, R"({"neighbours":)" + json_array(found, as_list));
}

HttpResponse answer_status(const ModelCall& call) {
  return with_version(
      call,
      fmt::format(
          R"({{"name":{},"ready":true,{},"model_version_status":[{{"version":"{}","state":"AVAILABLE"}}])",
          json_string(call.name), kit_of(call).v1_description(), call.version.name));
}

HttpResponse answer_metadata(const ModelCall& call) {
  return {.body = fmt::format(R"({{"name":{},"versions":["{}"],"platform":"troupe",{}}})"
                              "\n",
                              json_string(call.name), call.version.name,
                              kit_of(call).v2_description())};
}

HttpResponse answer_ready(const ModelCall& call) {
  return with_version(call, fmt::format(R"({{"name":{},"ready":true)", json_string(call.name)));
}

}  // namespace troupe
