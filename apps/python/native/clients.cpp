// This file binds nodes, the clients and RecordIO to Python.

#include "actors/startup/embedded_node.hpp"
#include "apps/python/native/handle.hpp"
#include "apps/python/native/proto_json.hpp"
#include "runtime/clients/cache_store.hpp"
#include "runtime/clients/kv_client.hpp"
#include "runtime/clients/master_client.hpp"
#include "runtime/data/codecs/recordio.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/host/posix_disk.hpp"
#include "runtime/kv/ip_config.hpp"

namespace troupe::python {
namespace {

using namespace py::literals;
using Words = std::vector<std::string>;

py::object bytes_or_none(const std::optional<std::string>& bytes) {
  return bytes ? py::object(py::bytes(*bytes)) : py::none();
}

/// Returns key-value rows that the Python object `host` holds. It must have the methods pull(table,
/// ids) and push(table, ids, values), and the caller must keep it alive.
HostedRows hosted_by(py::handle host) {
  const auto in_python = [](const auto& call) {
    const py::gil_scoped_acquire gil;
    try {
      call();
    } catch (const py::error_already_set& error) {
      throw Error("{}", error.what());
    }
  };
  const auto copy = [](auto values) { return array_of(std::vector(values.begin(), values.end())); };
  return {[=](const std::string& table, HostedRows::Ids ids, std::span<float> rows) {
            in_python([&] {
              const Array<float> given(host.attr("pull")(table, copy(ids)));
              if (span_of(given).size() != rows.size())
                throw Error("the pull handler gave {} values, not {}", given.size(), rows.size());
              std::ranges::copy(span_of(given), rows.begin());
            });
          },
          [=](const std::string& table, HostedRows::Ids ids, std::span<const float> rows) {
            in_python([&] { host.attr("push")(table, copy(ids), copy(rows)); });
          }};
}

void bind_node(py::module_& module) {
  using Own = Handle<EmbeddedNode>;
  const auto start = [](const Words& roles, const Security& security, const std::string& master,
                        const std::string& listen, uint32_t shards, uint32_t rank, uint32_t threads,
                        const Words& train, const Words& pipes, const std::string& cache,
                        uint64_t cache_size, const py::object& host) {
    return std::make_unique<Own>(NodeConfig{roles,
                                            master,
                                            listen,
                                            shards,
                                            rank,
                                            threads,
                                            "",
                                            train,
                                            pipes,
                                            cache,
                                            cache_size,
                                            {},
                                            security,
                                            {},
                                            host.is_none() ? HostedRows() : hosted_by(host)});
  };
  const NodeConfig usual{};
  Own::bind(module, "Node")
      .def(py::init(start), "roles"_a, "security"_a, "master"_a = "", "listen"_a = "",
           "shards"_a = 1, "rank"_a = 0, "threads"_a = 0, "train"_a = Words(),
           "allowed_pipes"_a = Words(), "cache"_a = usual.cache, "cache_size"_a = usual.cache_size,
           "host"_a = py::none())
      .def("address",
           [](Own& own) { return own.with([](EmbeddedNode& it) { return it.address(); }); })
      .def("wait", [](Own& own) {
        own.with([](EmbeddedNode& node) {
          while (!node.wait_for(std::chrono::milliseconds(100))) check_signals();
        });
      });
}

void bind_master_client(py::module_& module) {
  using Own = Handle<MasterClient>;
  Own::bind(module, "MasterClient")
      .def(py::init([](const std::string& master, const std::string& name, uint32_t chunks,
                       uint32_t buffer, const Security& security, uint32_t timeout) {
        return std::make_unique<Own>(MasterOptions{master, name, chunks, buffer, security,
                                                   std::chrono::seconds(timeout), check_signals});
      }))
      .def("set_dataset", Own::call(&MasterClient::set_dataset))
      .def("start_pass", Own::call(&MasterClient::start_pass))
      .def("next_record",
           [](Own& own) { return bytes_or_none(Own::call(&MasterClient::next_record)(own)); })
      .def("request_save_model", [](Own& own, const std::string& trainer, uint64_t milliseconds) {
        return Own::call(&MasterClient::request_save_model)(
            own, trainer, std::chrono::milliseconds(milliseconds));
      });
}

void bind_kv_client(py::module_& module) {
  using Own = Handle<KvClient>;
  Own::bind(module, "KvClient")
      .def(py::init([](const std::string& master, uint32_t clients, const Security& security,
                       uint32_t timeout) {
        return std::make_unique<Own>(KvOptions{master, "", clients, std::nullopt, security,
                                               std::chrono::seconds(timeout), check_signals});
      }))
      .def("seat",
           [](Own& own) {
             return own.with(
                 [](KvClient& client) { return std::pair(client.id(), client.machine()); });
           })
      .def("create",
           [](Own& own, const std::string& name, uint32_t width, const std::string& rule,
              const std::string& settings, float range, const Array<uint32_t>& book) {
             Own::call (&KvClient::create)(own, {name,
                                                 width,
                                                 rule,
                                                 from_json<pb::Optimizer>(settings),
                                                 range,
                                                 0,
                                                 {book.data(), book.data() + book.size()}});
           })
      .def("width", Own::call(&KvClient::width))
      .def("pull",
           [](Own& own, const std::string& table, const Array<uint64_t>& ids) {
             return array_of(Own::call(&KvClient::pull)(own, table, span_of(ids)));
           })
      .def("push",
           [](Own& own, const std::string& table, const Array<uint64_t>& ids,
              const Array<float>& values) {
             Own::call (&KvClient::push_async)(own, table, span_of(ids), span_of(values));
           })
      .def("assign",
           [](Own& own, const std::string& table, const Array<uint64_t>& ids,
              const Array<float>& values) {
             Own::call (&KvClient::assign)(own, table, span_of(ids), span_of(values));
           })
      .def("flush", Own::call(&KvClient::flush))
      .def("barrier", Own::call(&KvClient::barrier))
      .def("shut_down", Own::call(&KvClient::shut_down));
  module.def("read_ip_config", [](const std::string& path, uint32_t servers_per_machine) {
    PosixDisk disk;
    py::list servers;
    for (const auto& [machine, address] : read_ip_config(disk, path, servers_per_machine).servers)
      servers.append(py::make_tuple(machine, address.host, address.port));
    return servers;
  });
}

void bind_cache_store(py::module_& module) {
  using Own = Handle<CacheStore>;
  Own::bind(module, "CacheStore")
      .def(py::init([](const std::string& dataset, const Words& nodes, const Security& security) {
        return std::make_unique<Own>(CacheOptions{
            .dataset = dataset, .nodes = nodes, .security = security, .check = check_signals});
      }))
      .def("mget",
           [](Own& own, const Words& keys) {
             py::list values;
             for (const auto& value : Own::call (&CacheStore::mget)(own, keys))
               values.append(bytes_or_none(value));
             return values;
           })
      .def("mset", Own::call(&CacheStore::mset))
      .def("num_keys", Own::call(&CacheStore::num_keys))
      .def("clear", Own::call(&CacheStore::clear))
      .def("status", Own::call(&CacheStore::status));
}

/// Binds the RecordIO reader and writer. Their methods keep the GIL, which makes them thread-safe,
/// and none takes longer than reading or writing one chunk.
void bind_recordio(py::module_& module) {
  static PosixDisk disk;
  module.def("list_files", [](const Words& patterns) {
    py::list paths;
    for (const pb::Task& file : whole_files(disk, Paths(patterns.begin(), patterns.end())))
      paths.append(py::bytes(file.path()));
    return paths;
  });
  py::class_<RecordIoScanner>(module, "RecordReader")
      .def(py::init([](const std::string& path) {
        return RecordIoScanner(ChunkReader(disk.open(path, 0), path, 0));
      }))
      .def("read", [](RecordIoScanner& scanner) {
        const auto record = scanner.next();
        return record ? py::object(py::bytes(record->data(), record->size())) : py::none();
      });
  py::class_<RecordIoWriter>(module, "RecordWriter")
      .def(py::init([](const std::string& path, size_t chunk_bytes) {
        return RecordIoWriter(disk.create(path), Compressor::kSnappy, chunk_bytes);
      }))
      .def("write", &RecordIoWriter::write)
      .def("finish", &RecordIoWriter::finish);
}

}  // namespace

void bind_clients(py::module_& module) {
  py::class_<Security>(module, "Security")
      .def(py::init<std::string, std::string, std::string, bool>());
  bind_node(module);
  bind_master_client(module);
  bind_kv_client(module);
  bind_cache_store(module);
  bind_recordio(module);
}

}  // namespace troupe::python
