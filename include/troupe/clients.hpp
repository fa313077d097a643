#pragma once

// This header provides the blocking clients of a cluster, which need no actor system.

#include "runtime/base/hash.hpp"
#include "runtime/clients/cache_loader.hpp"
#include "runtime/clients/kv_client.hpp"
#include "runtime/clients/live_model.hpp"
#include "runtime/clients/master_client.hpp"
#include "runtime/clients/role_client.hpp"
