#pragma once

#include "messages/rows.pb.h"
#include "runtime/base/ids.hpp"

namespace troupe {

inline RunId run_of(const pb::RunName& name) {
  return {name.pass(), TaskId{name.task()}, name.index(), name.hash(), name.records()};
}

inline void set_name(RunId run, pb::RunName& name) {
  name.set_pass(run.pass);
  name.set_task(number(run.task));
  name.set_index(run.index);
  if (run.hash != 0) name.set_hash(run.hash);
  name.set_records(run.records);
}

}  // namespace troupe
