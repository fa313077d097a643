#include "runtime/data/columnar/table_file.hpp"

#include "runtime/data/columnar/arrow_rows.hpp"
#include "runtime/data/formats/table_layout.hpp"
#include "runtime/host/descriptor.hpp"

namespace troupe {
namespace {

constexpr size_t kTableChunkBytes = size_t{256} << 10;

pb::TableLayout layout_with(const std::vector<std::string>& names) {
  if (names.size() > kMaxTableColumns)
    throw Error("the table has more than {} columns", kMaxTableColumns);
  pb::TableLayout layout;
  for (const std::string& name : names) layout.add_names(std::string(trim(name)));
  return layout;
}

}  // namespace

TableFileWriter::TableFileWriter(Disk& disk, const std::string& path,
                                 const std::vector<std::string>& names)
    : TableFileWriter(disk, path, layout_with(names)) {}

TableFileWriter::TableFileWriter(Disk& disk, const std::string& path, pb::TableLayout layout)
    : file_(disk.create(path), Compressor::kNone, kTableChunkBytes) {
  layout.set_kind(pb::TableLayout::CELL_ROWS);
  file_.write(pack_layout(layout));
}

void write_table_file(Disk& disk, const std::string& path, ArrowArrayStream& stream,
                      const std::function<void()>& check) {
  const auto require = [&](int code) {
    if (code == 0) return;
    const char* why = stream.get_last_error(&stream);
    throw Error("the data frame cannot be read: {}", why != nullptr ? why : describe_errno(code));
  };
  if (stream.release == nullptr)
    throw UsageError("the Arrow stream has been read already\n  make it anew, or pass a table");
  ArrowOwner<ArrowSchema> schema;
  require(stream.get_schema(&stream, schema.reset()));
  pb::TableLayout layout;
  std::vector<ArrowColumn> columns;
  for (ArrowColumn& column : columns_of(*schema)) {
    if (add_to_layout(column, true, layout)) columns.push_back(std::move(column));
  }
  TableFileWriter file(disk, path, layout);
  ArrowRows rows(std::move(columns));
  for (ArrowOwner<ArrowArray> batch;
       require(stream.get_next(&stream, batch.reset())), batch.has_value();) {
    check();
    rows.use(*batch);
    for (size_t count = 1; const CellRowWriter* row = rows.next(); ++count) {
      if (count % 4096 == 0) check();
      file.add(row->row());
    }
  }
  file.finish();
}

}  // namespace troupe
