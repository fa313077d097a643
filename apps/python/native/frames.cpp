#include "apps/python/native/frames.hpp"

#include <fmt/compile.h>

#include <cstring>

#include "apps/python/native/handle.hpp"
#include "runtime/data/columnar/arrow_values.hpp"
#include "runtime/data/columnar/table_file.hpp"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/host/posix_disk.hpp"

namespace troupe::python {
namespace {

/// Adds `value` if it is None, or a string, bytes, a bool, a float or an int that fits 64 bits.
/// Returns whether it was.
bool add_plain_object(py::handle value, CellRowWriter& row) {
  PyObject* object = value.ptr();
  if (PyUnicode_Check(object) != 0) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object, &size);
    if (text == nullptr) {
      PyErr_Clear();
      return false;
    }
    row.add_text({text, static_cast<size_t>(size)});
  } else if (value.is_none()) {
    row.add_missing();
  } else if (PyBool_Check(object) != 0) {
    row.add_bool(object == Py_True);
  } else if (PyFloat_Check(object) != 0) {
    row.add_double(PyFloat_AsDouble(object));
  } else if (PyLong_Check(object) != 0) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow != 0) return false;
    row.add_integer(number);
  } else if (PyBytes_Check(object) != 0) {
    row.add_binary({PyBytes_AsString(object), static_cast<size_t>(PyBytes_Size(object))});
  } else {
    return false;
  }
  return true;
}

/// Adds a plain object, or a time as a tuple of its seconds and nanoseconds.
void add_simple_object(py::handle value, CellRowWriter& row) {
  if (add_plain_object(value, row)) return;
  const auto [seconds, nanoseconds] = value.cast<std::pair<int64_t, uint32_t>>();
  row.add_time(seconds, nanoseconds);
}

/// Adds any object. `simplify` turns one that is not plain into a simple object or a list of them.
void add_object(py::handle value, const py::function& simplify, CellRowWriter& row) {
  if (add_plain_object(value, row)) return;
  const py::object simple = simplify(value);
  if (!py::isinstance<py::list>(simple)) return add_simple_object(simple, row);
  row.begin_list();
  for (const py::handle item : simple) add_simple_object(item, row);
  row.end_list();
}

/// One column of a table, in a NumPy array of the machine's byte order.
class NumpyColumn {
 public:
  /// The values, which of them are missing, and the ticks in a second if the values are times.
  using Parts = std::tuple<py::array, std::optional<Array<bool>>, int64_t>;

  NumpyColumn(const Parts& parts, py::ssize_t rows)
      : values_(std::get<0>(parts)),
        missing_(std::get<1>(parts)),
        ticks_(std::get<2>(parts)),
        // Before its version 2.12, pybind11 misreads the size in a dtype of NumPy 2.
        kind_(values_.attr("dtype").attr("kind").cast<char>()),
        bytes_(values_.attr("itemsize").cast<size_t>()) {
    const bool is_known = kind_ == 'b' || kind_ == 'O' || (kind_ == 'f' && bytes_ == 4) ||
                          (bytes_ == 8 && (kind_ == 'i' || kind_ == 'u' || kind_ == 'f'));
    if (!is_known || values_.ndim() != 1 || values_.size() != rows ||
        (missing_ && missing_->size() != rows))
      throw UsageError("a column must be a flat array with one value for each of {} rows", rows);
  }

  void add_cell(py::ssize_t index, const py::function& simplify, CellRowWriter& row) const {
    if (missing_ && missing_->data()[index]) return row.add_missing();
    switch (kind_) {
      case 'b':
        return row.add_bool(at<uint8_t>(index) != 0);
      case 'u':
        return row.add_unsigned(at<uint64_t>(index));
      case 'i':
        return ticks_ > 0 ? add_time(at<int64_t>(index), row) : row.add_integer(at<int64_t>(index));
      case 'f':
        return bytes_ == 4 ? row.add_float(at<float>(index)) : row.add_double(at<double>(index));
      default:
        return add_object(py::reinterpret_borrow<py::object>(at<py::handle>(index)), simplify, row);
    }
  }

 private:
  /// The value is copied, because a field of a structured array need not be aligned.
  template <class Value>
  Value at(py::ssize_t index) const {
    Value value{};
    std::memcpy(&value, static_cast<const char*>(values_.data()) + index * *values_.strides(),
                sizeof value);
    return value;
  }

  void add_time(int64_t ticks, CellRowWriter& row) const {
    const auto [seconds, nanoseconds] = split_ticks(ticks, ticks_);
    row.add_time(seconds, nanoseconds);
  }

  py::array values_;
  std::optional<Array<bool>> missing_;
  int64_t ticks_;
  char kind_;
  size_t bytes_;
};

/// Writes a table file from NumPy columns, some rows at a time. It keeps the GIL, because a column
/// may hold Python's objects.
class TableWriter {
 public:
  TableWriter(const std::string& path, const std::vector<std::string>& names)
      : file_(disk_, path, names) {}

  void add(const std::vector<NumpyColumn::Parts>& parts, const py::function& simplify) {
    const py::ssize_t rows = std::get<0>(parts.at(0)).size();
    std::vector<NumpyColumn> columns;
    columns.reserve(parts.size());
    for (const NumpyColumn::Parts& column : parts) columns.emplace_back(column, rows);
    for (py::ssize_t index = 0; index < rows; ++index) {
      row_.clear();
      for (const NumpyColumn& column : columns) column.add_cell(index, simplify, row_);
      file_.add(row_.row());
    }
  }
  void finish() { file_.finish(); }

 private:
  PosixDisk disk_;
  TableFileWriter file_;
  CellRowWriter row_;
};

/// Writes a table file from what `__arrow_c_stream__` returned. The capsule releases the stream.
void write_arrow_table(const std::string& path, const py::object& capsule) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw py::error_already_set();
  without_gil([&] {
    PosixDisk disk;
    write_table_file(disk, path, *stream, check_signals);
  });
}

/// Returns a line for each row of a matrix in compressed sparse row form, without its zeros.
py::bytes libsvm_lines(const Array<double>& labels, const Array<int64_t>& starts,
                       const Array<int64_t>& indices, const Array<double>& values) {
  fmt::memory_buffer text;
  for (py::ssize_t row = 0; row < labels.size(); ++row) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), labels.at(row));
    for (int64_t i = starts.at(row); i < starts.at(row + 1); ++i) {
      if (const double value = values.at(i); value != 0)
        fmt::format_to(fmt::appender(text), FMT_COMPILE(" {}:{}"), indices.at(i), value);
    }
    text.push_back('\n');
  }
  return {text.data(), text.size()};
}

}  // namespace

void bind_frames(py::module_& module) {
  module.def("write_arrow_table", write_arrow_table);
  module.def("libsvm_lines", libsvm_lines);
  py::class_<TableWriter>(module, "TableWriter")
      .def(py::init<std::string, std::vector<std::string>>())
      .def("add", &TableWriter::add)
      .def("finish", &TableWriter::finish);
}

}  // namespace troupe::python
