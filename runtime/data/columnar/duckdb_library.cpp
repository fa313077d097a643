#include "runtime/data/columnar/duckdb_library.hpp"

#include <dlfcn.h>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

[[noreturn]] void fail_to_load_duckdb() {
  throw Error(
      "reading Parquet needs DuckDB's library, which cannot be loaded: {}\n  install troupe's "
      "Debian package or wheel, or run ./run build with micromamba on the PATH, or add a folder "
      "with libduckdb.so 1.3 to LD_LIBRARY_PATH",
      ::dlerror());  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

Opaque DuckLibrary::load() {
  Opaque library = ::dlopen("libduckdb.so", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail_to_load_duckdb();
  return library;
}

DuckLibrary::Symbol DuckLibrary::find(const char* name) const {
  void* address = ::dlsym(library_, name);
  if (address == nullptr) fail_to_load_duckdb();
  return {address};
}

const DuckLibrary& duck() {
  static const DuckLibrary library;
  return library;
}

}  // namespace troupe
