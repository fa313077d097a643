#pragma once

// Each function here answers one kind of request with one version of a model. It throws an Error
// for a bad request, and DamagedModel if the weights cannot be read.

#include "runtime/http/http_message.hpp"
#include "runtime/serving/model_kit.hpp"
#include "runtime/serving/serving_metrics.hpp"

namespace troupe {

struct ModelCall {
  const HttpRequest& request;
  std::string_view name;
  const ModelVersion& version;
  ModelMetrics& metrics;
};

/// Answers a request for scores, in either protocol.
HttpResponse answer_scores(const ModelCall& call);
/// Scores as one batch the rows of `turns`, which are such requests for the model of `call`. It
/// leaves a request unanswered if it has a context or no rows. One bad request makes it throw.
void answer_scores_together(const ModelCall& call, std::span<HttpTurn* const> turns);
HttpResponse answer_recommend(const ModelCall& call);
HttpResponse answer_neighbours(const ModelCall& call);
/// Describes the model as KServe and TensorFlow Serving do, and names its columns.
HttpResponse answer_status(const ModelCall& call);
/// Describes the model as the Open Inference Protocol does.
HttpResponse answer_metadata(const ModelCall& call);
HttpResponse answer_ready(const ModelCall& call);

}  // namespace troupe
