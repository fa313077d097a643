#pragma once

// This header lets you run a cluster's nodes inside your own program.

#include "actors/startup/embedded_node.hpp"
#include "actors/startup/kv_server.hpp"
