#pragma once

#include <pybind11/pybind11.h>

namespace troupe::python {

/// Binds the writers that turn data in Python's memory into files that the commands read: Arrow
/// streams and NumPy columns into table files, and sparse matrices into libsvm's lines.
void bind_frames(pybind11::module_& module);

}  // namespace troupe::python
