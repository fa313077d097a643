#pragma once

// Nodes inside your own program.

#include "actors/startup/embedded_node.hpp"
#include "actors/startup/kv_server.hpp"
