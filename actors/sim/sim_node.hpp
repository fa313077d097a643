#pragma once

#include "actors/node/node_settings.hpp"
#include "actors/sim/simulation.hpp"

namespace troupe {

/// Others reach it at NAME:7000, whatever `listen` says. Messages of your own may come twice.
void add_node(Simulation& simulation, std::string name, const NodeConfig& config);

Process start_node(const Machine& machine, NodeSettings settings);
/// Replies, the requests that a client or trainer does send twice, and what a program has added.
bool is_repeatable(std::string_view frame);

}  // namespace troupe
