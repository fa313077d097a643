#include "runtime/data/columnar/duckdb_vectors.hpp"

namespace troupe {
namespace {

/// Some values of duckdb_type. Those after kDuckBoolean, up to kDuckDate, are numbers and times.
enum DuckType : uint8_t {
  kDuckBoolean = 1,
  kDuckDate = 13,
  kDuckText = 17,
  kDuckSeconds = 20,
  kDuckNanoseconds = 22,
  kDuckZonedTime = 31
};

bool can_be_lent(int type) {
  return (type >= kDuckBoolean && type <= kDuckDate) || type == kDuckText ||
         (type >= kDuckSeconds && type <= kDuckNanoseconds) || type == kDuckZonedTime;
}

constexpr auto kWriteDuckBoolean = [](const ArrowArray& array, int64_t index, CellRowWriter& row) {
  row.add_bool(static_cast<const char*>(array.buffers[1])[index] != 0);
};

/// A string has 16 bytes: a size, and then either up to 12 bytes, or four and a pointer to all.
constexpr auto kWriteDuckText = [](const ArrowArray& array, int64_t index, CellRowWriter& row) {
  const char* text = static_cast<const char*>(array.buffers[1]) + index * 16;
  const auto size = load_number<uint32_t>({text, 4});
  if (size <= CellRowWriter::kShortBytes) return row.add_short_text(text + 4, size);
  std::memcpy(static_cast<void*>(&text), text + 8, sizeof text);
  row.add_text({text, size});
};

/// What a lent batch owns.
struct LentChunk {
  struct Vector {
    std::array<const void*, 2> buffers;
    ArrowArray array;
  };
  std::shared_ptr<void> chunk;
  std::vector<Vector> vectors;
  std::vector<ArrowArray*> children = {};
  const void* no_validity = nullptr;
};

}  // namespace

bool adapt_to_vectors(DuckResult& result, std::vector<ArrowColumn>& columns) {
  for (uint64_t i = 0; i < duck().column_count(&result); ++i) {
    if (!can_be_lent(duck().column_type(&result, i))) return false;
  }
  for (ArrowColumn& column : columns) {
    const int type = duck().column_type(&result, static_cast<uint64_t>(column.path[0]));
    if (type == kDuckBoolean) column.write = unless_null(kWriteDuckBoolean);
    if (type == kDuckText) column.write = unless_null(kWriteDuckText);
  }
  return true;
}

void lend_as_arrow(std::shared_ptr<void> chunk, size_t columns, ArrowArray& batch) {
  auto lent = std::make_unique<LentChunk>(
      LentChunk{std::move(chunk), std::vector<LentChunk::Vector>(columns)});
  batch.length = static_cast<int64_t>(duck().chunk_size(lent->chunk.get()));
  for (LentChunk::Vector& vector : lent->vectors) {
    Opaque own = duck().chunk_vector(lent->chunk.get(), lent->children.size());
    vector.buffers = {duck().vector_validity(own), duck().vector_data(own)};
    vector.array.length = batch.length;
    vector.array.buffers = vector.buffers.data();
    lent->children.push_back(&vector.array);
  }
  batch.n_children = std::ssize(lent->children);
  batch.children = lent->children.data();
  batch.buffers = &lent->no_validity;
  batch.private_data = lent.release();
  batch.release = [](ArrowArray* released) {
    const std::unique_ptr<LentChunk> owned(static_cast<LentChunk*>(released->private_data));
    released->release = nullptr;
  };
}

}  // namespace troupe
