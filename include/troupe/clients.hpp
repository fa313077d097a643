#pragma once

// Blocking clients of a cluster, which need no actor system.

#include "actors/clients/cache_loader.hpp"
#include "actors/clients/kv_client.hpp"
#include "actors/clients/live_model.hpp"
#include "actors/clients/master_client.hpp"
#include "actors/clients/role_client.hpp"
#include "runtime/hash.hpp"
