#pragma once

#include "runtime/data/columnar/parquet_file.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/data/input/split.hpp"

namespace troupe {

/// Whether `file` is a plain local Parquet file, whose row groups can be read by themselves.
bool is_local_parquet(Disk& disk, const pb::Input& input, const pb::Task& file);

/// Returns a task for each row group of such a file. If they are very many or very small, a task
/// has several.
Tasks parquet_tasks(Disk& disk, const pb::Task& file);

/// Returns the choice of the columns that a job reads. While the job's columns are unknown, those
/// are all that --ignore does not name.
ParquetRows::ColumnChoice columns_to_read(const pb::Input& input, Labels labels);

}  // namespace troupe
