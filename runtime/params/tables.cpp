#include "runtime/params/tables.hpp"

namespace troupe {

Tables::Tables(const TableSpecs& specs, const pb::Job& job)
    : partitions(job.partitions()),
      settings(job.optimizer()),
      optimizer(find_optimizer(settings.name())) {
  size_t blocks = 0;
  for (const pb::TableSpec& spec : specs) {
    Table& table = all.emplace_back(Table{spec, FirstValue(job.seed(), spec), {}, blocks});
    if (!is_dense(spec)) continue;
    DenseMatrix& matrix = table.matrix;
    matrix.size = size_t{spec.rows()} * spec.width();
    matrix.plane_stride = (matrix.size + 15) / 16 * 16;
    matrix.memory = Pages(matrix.plane_stride * (optimizer.planes + 1) * sizeof(float));
    for (size_t block = 0; block < matrix.blocks(); ++block) {
      table.first_value.fill(block, matrix.block(block));
    }
    blocks += matrix.blocks();
  }
}

}  // namespace troupe
