#include "actors/sim/workload.hpp"

#include "runtime/job/plan.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/net/link.hpp"
#include "runtime/sim/sim_disk.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

SimulatedRows draw_rows(Random& random, uint32_t count, uint64_t first_id) {
  SimulatedRows rows;
  for (; rows.records < count; ++rows.records) {
    const uint32_t ids = 1 + random.below(4);
    rows.text += std::to_string(ids);
    for (uint32_t i = 0; i < ids; ++i) {
      const uint64_t id = first_id + random.below(1 + random.below(200));
      ++rows.counts[id];
      rows.text += fmt::format(" {}", id);
    }
    rows.text += fmt::format(" 1 {}\n", rows.records % 2);
  }
  return rows;
}

pb::Plan plan_on(MemoryDisk& disk, const pb::Job& job) {
  World calm(0);
  SharedFiles none;
  SimDisk shell(calm, none, nullptr);
  const Host host{disk, shell, calm};
  return make_plan(host, resolve_job(host, job));
}

void submit_plan(Simulation& simulation, const Machine& machine, const Address& master,
                 const pb::Submit& request, const std::function<void(const pb::Summary&)>& hear,
                 const std::function<void(uint64_t)>& again) {
  const auto link = Link::dial(machine.transport, master);
  link->call(request, [=, &simulation, token = request.token()](const Arrival& reply) {
    link->connection().close();
    if (!reply.hangup) {
      pb::Summary summary;
      reply.refusal ? summary.set_failure(reply.refusal->message) : reply.parse(summary);
      hear(summary);
    }
    machine.after(Seconds(0.05), [=, &simulation, is_unanswered = reply.hangup.has_value()] {
      again(is_unanswered ? token : simulation.random().next());
    });
  });
}

bool is_failure_by_faults(std::string_view why) {
  const std::array<std::string_view, 3> reasons{kInjected, "gave up after",
                                                "a trainer gets nothing"};
  return std::ranges::any_of(reasons,
                             [&](std::string_view part) { return why.find(part) != why.npos; });
}

IdCounts trained_counts(Disk& disk, const std::string& folder) {
  IdCounts saved;
  load_weights(disk, folder, read_model(disk, folder))->with_each([&](const Partition& partition) {
    partition.for_each_row(0, [&](const RowView& row) { saved[row.key] = row.count; });
  });
  return saved;
}

void require_counts(const std::string& folder, IdCounts saved, const IdCounts& wanted) {
  for (const auto& [id, count] : wanted) {
    if (saved[id] == count) continue;
    throw Error("{} has trained id {} {} times, and the input says {}", folder, id, saved[id],
                count);
  }
  if (saved != wanted) throw Error("{} has ids that are not in the input", folder);
}

}  // namespace troupe
