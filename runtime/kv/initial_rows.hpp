#pragma once

#include <optional>
#include <span>
#include <vector>

#include "messages/kv.pb.h"

namespace troupe {

/// Which row of a table's initial data each id gets.
struct InitialRows {
  std::vector<uint64_t> ids;
  std::vector<size_t> rows;
};

/// See KvClient::init_data. Throws if the book, the map and the `floats` of data do not agree.
InitialRows initial_rows(const pb::KvTableSpec& table, size_t floats,
                         std::optional<uint32_t> machine, std::span<const int64_t> global_to_local);

}  // namespace troupe
