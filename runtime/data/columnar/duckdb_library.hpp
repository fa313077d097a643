#pragma once

// DuckDB's library is loaded when it is first needed, because Debian has no package of it, and
// troupe must build and run without it.

#include <array>

#include "runtime/data/columnar/arrow_abi.hpp"

namespace troupe {

/// The layout of duckdb_result, all of whose fields are the library's own.
struct DuckResult {
  std::array<uint64_t, 6> fields{};
};

/// A handle to one of DuckDB's objects.
using Opaque = void*;

/// The functions of DuckDB's C interface that troupe calls. Those that can fail return 0 for
/// success.
class DuckLibrary {
  // The members below are looked up in the library, so it must be loaded first.
  Opaque library_ = load();

 public:
  template <class Signature>
  using Function = Signature*;

  Function<int(Opaque*)> create_config = find("duckdb_create_config");
  Function<int(Opaque, const char*, const char*)> set_config = find("duckdb_set_config");
  Function<void(Opaque*)> destroy_config = find("duckdb_destroy_config");
  Function<int(const char*, Opaque*, Opaque, char**)> open_ext = find("duckdb_open_ext");
  Function<void(Opaque*)> close = find("duckdb_close");
  Function<int(Opaque, Opaque*)> connect = find("duckdb_connect");
  Function<void(Opaque*)> disconnect = find("duckdb_disconnect");
  Function<int(Opaque, const char*, DuckResult*)> query = find("duckdb_query");
  Function<int(Opaque, const char*, Opaque*)> query_arrow = find("duckdb_query_arrow");
  Function<const char*(Opaque)> query_arrow_error = find("duckdb_query_arrow_error");
  Function<int(Opaque, ArrowSchema**)> query_arrow_schema = find("duckdb_query_arrow_schema");
  Function<void(Opaque*)> destroy_arrow = find("duckdb_destroy_arrow");
  Function<int(Opaque, const char*, Opaque*)> prepare = find("duckdb_prepare");
  Function<const char*(Opaque)> prepare_error = find("duckdb_prepare_error");
  Function<void(Opaque*)> destroy_prepare = find("duckdb_destroy_prepare");
  Function<int(Opaque, DuckResult*)> execute_streaming = find("duckdb_execute_prepared_streaming");
  Function<const char*(DuckResult*)> result_error = find("duckdb_result_error");
  Function<void(DuckResult*)> destroy_result = find("duckdb_destroy_result");
  Function<Opaque(DuckResult)> fetch_chunk = find("duckdb_fetch_chunk");
  Function<void(DuckResult, Opaque, ArrowArray**)> result_arrow_array =
      find("duckdb_result_arrow_array");
  Function<uint64_t(DuckResult*)> column_count = find("duckdb_column_count");
  Function<int(DuckResult*, uint64_t)> column_type = find("duckdb_column_type");
  Function<uint64_t(Opaque)> chunk_size = find("duckdb_data_chunk_get_size");
  Function<Opaque(Opaque, uint64_t)> chunk_vector = find("duckdb_data_chunk_get_vector");
  Function<void*(Opaque)> vector_data = find("duckdb_vector_get_data");
  Function<uint64_t*(Opaque)> vector_validity = find("duckdb_vector_get_validity");
  Function<void(Opaque*)> destroy_data_chunk = find("duckdb_destroy_data_chunk");

 private:
  /// A symbol's address, which converts to a pointer to any function.
  struct Symbol {
    void* address;
    template <class Signature>
    operator Signature*() const {  // NOLINT(*-explicit-*)
      return reinterpret_cast<Signature*>(address);
    }
  };

  static Opaque load();
  Symbol find(const char* name) const;
};

/// Returns the library. Throws an Error that says what to install if it cannot be loaded.
const DuckLibrary& duck();

}  // namespace troupe
