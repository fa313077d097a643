#pragma once

#include <memory>

#include "runtime/host/key_store.hpp"

namespace troupe {

/// RocksDB in `folder`, which is made if it is not there.
std::unique_ptr<KeyStore> open_rocks_store(const std::string& folder, KeyStore::Use use);

}  // namespace troupe
