#pragma once

#include <optional>
#include <span>
#include <vector>

#include "messages/kv.pb.h"

namespace troupe {

/// Which row of a table's initial data each id gets: `ids[i]` gets row `rows[i]`.
struct InitialRows {
  std::vector<uint64_t> ids;
  std::vector<size_t> rows;
};

/// Works out which ids KvClient::init_data sets, and from which rows. `floats` is the size of the
/// data. Throws if the table's book, `global_to_local` and that size do not agree.
InitialRows initial_rows(const pb::KvTableSpec& table, size_t floats,
                         std::optional<uint32_t> machine, std::span<const int64_t> global_to_local);

}  // namespace troupe
