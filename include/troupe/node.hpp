#pragma once

// Nodes inside your own program.

#include "actors/clients/embedded_node.hpp"
#include "actors/clients/kv_server.hpp"
