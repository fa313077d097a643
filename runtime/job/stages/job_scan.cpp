#include "runtime/job/stages/job_scan.hpp"

#include "runtime/data/input/task_reader.hpp"
#include "runtime/job/stages/rate_schedule.hpp"

namespace troupe {
namespace {

/// Whether the job trains a saved model whose outputs follow the number of its classes.
bool may_gain_classes(const pb::Job& job) {
  const auto is_per_class = [](const pb::Layer& layer) {
    return layer.fully_connected().per_class();
  };
  return job.has_init_from() && !job.input().classes().empty() &&
         LossNeeds(job.graph()).has_classes &&
         (std::ranges::any_of(job.graph().layer(), is_per_class) ||
          std::ranges::any_of(job.graph().table(), &pb::Table::per_class));
}

}  // namespace

ScanSettings scan_settings_of(const pb::Job& job) {
  return {.input = job.input(),
          .needs = LossNeeds(job.graph()),
          .keep_names = !job.output().empty(),
          .count_rows = has_schedule(job),
          .extends_vocabulary = !job.dictionary().ids().empty(),
          .extends_classes = may_gain_classes(job),
          .min_count = job.min_count()};
}

void apply_findings(Scanner& scanner, pb::Job& job) {
  if (auto dictionary = scanner.freeze(*job.mutable_input(), job.dictionary())) {
    *job.mutable_dictionary() = std::move(*dictionary);
  }
}

pb::Input scanned_input(const Host& host, pb::Job job, const Tasks& tasks) {
  job.clear_output();
  job.clear_min_count();
  Scanner scanner(scan_settings_of(job));
  for (const pb::Task& task : tasks) {
    if (!scanner.wants_more()) break;
    TaskReader reader(host, job.input(), task, Labels::kRequired, Scanner::kBatching);
    for (std::optional<Window> window; scanner.wants_more() && (window = reader.next());) {
      scanner.look(host.disk, *window);
    }
  }
  apply_findings(scanner, job);
  return job.input();
}

}  // namespace troupe
