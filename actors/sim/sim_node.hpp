#pragma once

#include "actors/core/worker.hpp"
#include "actors/node/node_settings.hpp"
#include "actors/sim/simulation.hpp"

namespace troupe {

/// Adds a troupe node to the simulation. Other nodes reach it at NAME:7000, whatever
/// `config.listen` says. The messages of your own roles may be delivered twice.
void add_node(Simulation& simulation, std::string name, const NodeConfig& config);

/// Starts a node's roles on a simulated machine. See Node for `training_workers`.
Process start_node(const Machine& machine, NodeSettings settings,
                   std::function<Worker()> training_workers = {});
/// Says whether a fault may deliver `frame` twice. That holds for replies, for the messages that a
/// real client or trainer can send twice, and for the message types that a program has added.
bool is_repeatable(std::string_view frame);

}  // namespace troupe
