#include "runtime/data/columnar/duckdb.hpp"

#include <mutex>

#include "runtime/base/error.hpp"
#include "runtime/data/columnar/duckdb_vectors.hpp"

namespace troupe {

namespace {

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
  bool lends_vectors = false;
};

DuckDbQuery::DuckDbQuery(const std::string& sql) : state_(std::make_unique<State>()) {
  // A small buffer hands each batch over while it is still in the processor's cache.
  duck().query(state_->connection.get(), "SET streaming_buffer_size = '1KB'", nullptr);
  Opaque statement = nullptr;
  const int status = duck().prepare(state_->connection.get(), sql.c_str(), &statement);
  state_->statement = owning(statement, duck().destroy_prepare);
  if (status != 0) throw SharedDatabase::instance().failure(duck().prepare_error(statement));
  if (duck().execute_streaming(statement, &state_->result) != 0)
    throw SharedDatabase::instance().failure(duck().result_error(&state_->result));
}

DuckDbQuery::~DuckDbQuery() = default;

void DuckDbQuery::avoid_copies(std::vector<ArrowColumn>& columns) {
  state_->lends_vectors = adapt_to_vectors(state_->result, columns);
}

bool DuckDbQuery::next(ArrowOwner<ArrowArray>& batch) {
  ArrowArray* out = batch.reset();
  Opaque chunk = duck().fetch_chunk(state_->result);
  if (chunk == nullptr) {
    if (const char* error = duck().result_error(&state_->result))
      throw SharedDatabase::instance().failure(error);
    return false;
  }
  auto chunk_owner = owning(chunk, duck().destroy_data_chunk);
  if (state_->lends_vectors) {
    lend_as_arrow(std::move(chunk_owner), duck().column_count(&state_->result), *out);
    return true;
  }
  try {
    duck().result_arrow_array(state_->result, chunk, &out);
  } catch (const std::exception& error) {
    throw SharedDatabase::instance().failure(error.what());
  }
  return batch.has_value();
}

}  // namespace troupe
