// This example adds a role that serves predictions from the shards while they are being trained.
// The program is the whole troupe command, with that role and one more command, `score`:
//
//   M=127.0.0.1:7000
//   live_scores launch --role scorer --listen $M --model lr --format criteo --train days/
//   live_scores score $M < rows.tsv

#include <iostream>

#include "examples.pb.h"
#include "troupe/cli.hpp"
#include "troupe/clients.hpp"
#include "troupe/role.hpp"

namespace {

using Scorer = caf::typed_actor<troupe::Call<examples::ScoreRequest, examples::Scores>>;

Scorer::behavior_type scorer(Scorer::pointer self, const troupe::RoleContext& node) {
  troupe::explain_exceptions(self);
  const auto model =
      std::make_shared<troupe::LiveModel>(troupe::ClusterOptions{node.master(), node.security()});
  // A prediction waits for the shards, so it runs on a worker and the role stays free to answer.
  return {[self, model, worker = node.spawn_worker()](const examples::ScoreRequest& request) {
    auto answer = troupe::promise_of<examples::Scores>(self);
    const auto predict = [model, request] {
      examples::Scores scores;
      scores.set_lines(model->predict(request.rows()));
      return scores;
    };
    troupe::offload(self, worker, predict, troupe::deliver(answer), troupe::refuse(answer));
    return answer;
  }};
}

void score(const std::string& master) {
  examples::ScoreRequest request;
  request.set_rows(std::string(std::istreambuf_iterator(std::cin), {}));
  std::cout << troupe::RoleClient({master}, "scorer").ask<examples::Scores>(request).lines();
}

}  // namespace

int main(int argc, char** argv) try {
  troupe::add_role<Scorer>(
      "scorer", [](const troupe::RoleContext& node) { return node.system().spawn(scorer, node); });
  if (argc != 3 || std::string_view(argv[1]) != "score") return troupe::run_cli(argc, argv);
  score(argv[2]);
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
