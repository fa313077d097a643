#pragma once

#include <memory>

#include "runtime/host/key_store.hpp"

namespace troupe {

/// Opens the RocksDB database in `folder`, and creates it if it does not exist.
std::unique_ptr<KeyStore> open_rocks_store(const std::string& folder, KeyStore::Use use);
/// Opens a RocksDB database for scratch use. It is thread-safe, and uses about `memory` bytes
/// however much it holds.
std::unique_ptr<KeyStore> open_rocks_scratch(const std::string& folder, uint64_t memory);

}  // namespace troupe
