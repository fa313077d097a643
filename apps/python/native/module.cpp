#include "apps/cli/terminal/console.hpp"
#include "apps/python/native/frames.hpp"
#include "apps/python/native/handle.hpp"
#include "apps/python/native/log_relay.hpp"

namespace troupe::python {
namespace {

/// Sets Python's error. The message is decoded leniently, because it may contain file names that
/// are not UTF-8.
void set_error(const py::handle& type, const std::exception& error) {
  PyErr_SetObject(type.ptr(), py::bytes(error.what()).attr("decode")("utf-8", "replace").ptr());
}

void translate(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(std::move(thrown));
  } catch (const Ending&) {
    PyErr_SetNone(PyExc_SystemExit);
  } catch (const UsageError& error) {
    set_error(py::module_::import("troupe.errors").attr("UsageError"), error);
  } catch (const Error& error) {
    set_error(py::module_::import("troupe.errors").attr("Error"), error);
  }
}

}  // namespace
}  // namespace troupe::python

PYBIND11_MODULE(_native, module) {
  using namespace troupe;
  python::find_main_thread();
  cli::configure_logs("info", false);
  python::LogRelay::install();
  pybind11::register_local_exception_translator(python::translate);
  module.attr("version") = TROUPE_VERSION;
  module.def("close_all", python::Closable::close_all);
  python::bind_clients(module);
  python::bind_frames(module);
  python::bind_training(module);
}
