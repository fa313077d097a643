#pragma once

// This folder holds `troupe._native`, the extension module through which the Python package runs
// commands, jobs and clients. This header has what all the bindings share: handles to C++ objects,
// and NumPy arrays.
//
// A call that may wait releases the GIL, and every object that owns threads is closed before the
// interpreter exits.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <unistd.h>

#include <set>
#include <span>

#include "apps/python/native/gil.hpp"
#include "runtime/base/error.hpp"

namespace troupe::python {

namespace py = pybind11;

void bind_training(py::module_& module);
void bind_clients(py::module_& module);

/// Owns a C++ object that Python can close early, and that is closed at the latest when the
/// interpreter exits. Its methods must be called with the GIL held.
class Closable {
 public:
  Closable(const Closable&) = delete;
  Closable& operator=(const Closable&) = delete;

  /// Closes every open object, because none of troupe's threads may outlive the interpreter.
  static void close_all() {
    end_other_threads();
    while (!all().empty()) (*all().begin())->close();
  }

  /// Releases the object. A forked process leaks it instead, because it has inherited the object
  /// but none of the object's threads.
  void close() {
    all().erase(this);
    std::shared_ptr<void> last = std::move(object_);
    if (is_inherited()) return void(new std::shared_ptr<void>(std::move(last)));
    const ReleasedGil released;
    last.reset();
  }

 protected:
  explicit Closable(std::shared_ptr<void> object) : object_(std::move(object)) {
    all().insert(this);
  }
  ~Closable() { close(); }

  std::shared_ptr<void> object() const {
    check_ending();
    if (!object_) throw UsageError("this object has been closed");
    if (is_inherited())
      throw UsageError("this object was made before a fork\n  make another in this process");
    return object_;
  }

 private:
  static std::set<Closable*>& all() {
    static auto& open = *new std::set<Closable*>;
    return open;
  }
  bool is_inherited() const { return ::getpid() != pid_; }

  std::shared_ptr<void> object_;
  pid_t pid_ = ::getpid();
};

/// Holds a C++ object that is constructed, used and destroyed with the GIL released.
template <class Object>
class Handle final : public Closable {
 public:
  template <class... Arguments>
  explicit Handle(const Arguments&... arguments)
      : Closable(without_gil([&] { return std::make_shared<Object>(arguments...); })) {}

  /// Calls `work(object)` with the GIL released. The object stays alive until `work` returns, even
  /// if another thread closes the handle.
  template <class Work>
  auto with(Work work) {
    return without_gil([&work, held = object()]() mutable {
      const std::shared_ptr<void> last = std::move(held);
      return work(*static_cast<Object*>(last.get()));
    });
  }

  /// Wraps a method of the object as a function that takes the handle, for binding to Python.
  template <class Result, class... Arguments>
  static auto call(Result (Object::*method)(Arguments...)) {
    return [method](Handle& handle, Arguments... arguments) {
      return handle.with([&](Object& own) { return (own.*method)(std::move(arguments)...); });
    };
  }

  static py::class_<Handle> bind(py::module_& module, const char* name) {
    return py::class_<Handle>(module, name).def("close", [](Handle& handle) { handle.close(); });
  }
};

template <class Value>
using Array = py::array_t<Value, py::array::c_style>;

template <class Value>
std::span<const Value> span_of(const Array<Value>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

/// Returns a NumPy array that takes ownership of `values`. It has rows of `width` values, or one
/// dimension if `width` is 0.
template <class Value>
Array<Value> array_of(std::vector<Value> values, size_t width = 0) {
  auto* own = new std::vector<Value>(std::move(values));
  const py::capsule owner(own, [](void* kept) { delete static_cast<std::vector<Value>*>(kept); });
  return Array<Value>(
      width == 0 ? std::vector{own->size()} : std::vector{own->size() / width, width}, own->data(),
      owner);
}

}  // namespace troupe::python
