#include "runtime/data/columnar/duckdb.hpp"

#include <dlfcn.h>

#include <array>
#include <mutex>

#include "runtime/base/error.hpp"

namespace troupe {

/// The layout of duckdb_result, all of whose fields are the library's own.
struct DuckResult {
  std::array<uint64_t, 6> fields{};
};

namespace {

using Opaque = void*;

/// The functions of DuckDB's C interface that troupe calls. Those that return an int give 0 for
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

  static Error missing() {
    return Error(
        "reading Parquet needs DuckDB's library, which cannot be loaded: {}\n  install troupe's "
        "Debian package or wheel, or run ./run build with micromamba on the PATH, or add a folder "
        "with libduckdb.so 1.3 to LD_LIBRARY_PATH",
        ::dlerror());  // NOLINT(concurrency-mt-unsafe)
  }

  static Opaque load() {
    Opaque library = ::dlopen("libduckdb.so", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw missing();
    return library;
  }

  Symbol find(const char* name) const {
    void* address = ::dlsym(library_, name);
    if (address == nullptr) throw missing();
    return {address};
  }
};

const DuckLibrary& duck() {
  static const DuckLibrary library;
  return library;
}

/// Returns an owner that calls `destroy` with the address of `handle`, as DuckDB's functions want.
std::shared_ptr<void> owning(Opaque handle, void (*destroy)(Opaque*)) {
  return {handle, [destroy](Opaque owned) { destroy(&owned); }};
}

std::shared_ptr<void> open_database() {
  Opaque config = nullptr;
  if (duck().create_config(&config) != 0) throw Error("DuckDB cannot be started");
  const auto config_owner = owning(config, duck().destroy_config);
  // With one thread, a query runs on the thread that asks for its rows. The caches would keep what
  // has been read, and DuckDB must never download extensions or write files.
  using Setting = std::pair<const char*, const char*>;
  for (const auto& [name, value] :
       {Setting{"threads", "1"}, Setting{"memory_limit", "8GiB"}, Setting{"temp_directory", ""},
        Setting{"enable_external_file_cache", "false"},
        Setting{"autoinstall_known_extensions", "false"},
        Setting{"autoload_known_extensions", "false"}}) {
    duck().set_config(config, name, value);
  }
  Opaque database = nullptr;
  if (duck().open_ext(nullptr, &database, config, nullptr) != 0)
    throw Error("DuckDB cannot be started\n  troupe needs version 1.3 of libduckdb.so");
  return owning(database, duck().close);
}

/// The database in memory that all queries share, since opening one takes longer than reading a
/// small file. It holds no tables.
class SharedDatabase {
 public:
  /// The object is never destroyed, because a reader may still be running when the process ends.
  static SharedDatabase& instance() {
    static auto* const shared = new SharedDatabase;
    return *shared;
  }

  std::shared_ptr<void> connect() {
    const std::lock_guard lock(mutex_);
    if (!database_) database_ = open_database();
    Opaque connection = nullptr;
    if (duck().connect(database_.get(), &connection) != 0)
      throw Error("DuckDB refuses a connection");
    return owning(connection, duck().disconnect);
  }

  /// Returns the Error for a failed query. Some damaged files make a database refuse all further
  /// work, so later queries get a new one.
  Error failure(const char* message) {
    const std::string_view text = message != nullptr ? message : "DuckDB gives no reason";
    Error error("{}", text.substr(0, text.find('\n')));
    const std::lock_guard lock(mutex_);
    database_.reset();
    return error;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<void> database_;
};

}  // namespace

void require_duckdb() { duck(); }

void describe_query(const std::string& sql, ArrowOwner<ArrowSchema>& schema) {
  const auto connection = SharedDatabase::instance().connect();
  Opaque result = nullptr;
  const int status = duck().query_arrow(connection.get(), (sql + " LIMIT 0").c_str(), &result);
  const auto result_owner = owning(result, duck().destroy_arrow);
  if (status != 0) throw SharedDatabase::instance().failure(duck().query_arrow_error(result));
  ArrowSchema* out = schema.reset();
  if (duck().query_arrow_schema(result, &out) != 0 || !schema.has_value())
    throw Error("DuckDB cannot describe its columns");
}

struct DuckDbQuery::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { duck().destroy_result(&result); }

  std::shared_ptr<void> connection = SharedDatabase::instance().connect();
  std::shared_ptr<void> statement;
  DuckResult result;
};

DuckDbQuery::DuckDbQuery(const std::string& sql) : state_(std::make_unique<State>()) {
  Opaque statement = nullptr;
  const int status = duck().prepare(state_->connection.get(), sql.c_str(), &statement);
  state_->statement = owning(statement, duck().destroy_prepare);
  if (status != 0) throw SharedDatabase::instance().failure(duck().prepare_error(statement));
  if (duck().execute_streaming(statement, &state_->result) != 0)
    throw SharedDatabase::instance().failure(duck().result_error(&state_->result));
}

DuckDbQuery::~DuckDbQuery() = default;

bool DuckDbQuery::next(ArrowOwner<ArrowArray>& batch) {
  ArrowArray* out = batch.reset();
  Opaque chunk = duck().fetch_chunk(state_->result);
  if (chunk == nullptr) {
    if (const char* error = duck().result_error(&state_->result))
      throw SharedDatabase::instance().failure(error);
    return false;
  }
  const auto chunk_owner = owning(chunk, duck().destroy_data_chunk);
  try {
    duck().result_arrow_array(state_->result, chunk, &out);
  } catch (const std::exception& error) {
    throw SharedDatabase::instance().failure(error.what());
  }
  return batch.has_value();
}

}  // namespace troupe
