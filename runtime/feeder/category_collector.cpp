#include "runtime/feeder/category_collector.hpp"

#include "runtime/base/error.hpp"

namespace troupe {

bool CategoryCollector::is_wanted(const pb::Job& job, const pb::Lease& lease) {
  const pb::Stage& stage = lease.stage();
  const bool is_new = job.has_stream() ? lease.wants_names()
                                       : stage.pass() == std::max(lease.input().first_pass(), 1U);
  return stage.kind() == pb::Stage::TRAIN && is_new && !job.output().empty() &&
         job.max_name_bytes() > 0 && find_format(job.input().format()).has_categories;
}

CategoryCollector::CategoryCollector(const pb::Job& job)
    : names_(job.max_name_bytes()), parser_(job.input(), Labels::kIgnored) {
  parser_.collect(&names_);
}

void CategoryCollector::look(const Window& window) {
  if (parser_.schema().id_slots.empty()) return;
  parser_.use(window);
  Record record;
  for (const Line& line : window.lines) {
    try {
      if (!parser_.is_packed(line.text)) parser_.scan(line.text, record);
    } catch (const Error&) {
      // The row is bad, and training will report it.
    }
  }
}

}  // namespace troupe
