#pragma once

#include <memory>

#include "runtime/host/key_store.hpp"

namespace troupe {

/// RocksDB in `folder`, which is made if it is not there.
std::unique_ptr<KeyStore> open_rocks_store(const std::string& folder, KeyStore::Use use);
/// One that is thread-safe, and takes about `memory` bytes however much it holds.
std::unique_ptr<KeyStore> open_rocks_scratch(const std::string& folder, uint64_t memory);

}  // namespace troupe
