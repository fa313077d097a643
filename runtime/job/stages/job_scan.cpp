#include "runtime/job/stages/job_scan.hpp"

#include "runtime/data/input/task_reader.hpp"
#include "runtime/job/stages/rate_schedule.hpp"

namespace troupe {

ScanSettings scan_settings_of(const pb::Job& job) {
  return {.input = job.input(),
          .needs = LossNeeds(job.graph()),
          .keep_names = !job.output().empty(),
          .count_rows = has_schedule(job),
          .extends_vocabulary = !job.dictionary().ids().empty(),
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
