#pragma once

#include "actors/core/worker.hpp"
#include "actors/sim/simulation.hpp"

namespace troupe {

/// Makes a worker whose chores can take simulated time, so that other actors run in the middle of
/// one. The worker has a real thread, but that runs only while the simulator's own thread waits for
/// it, so everything still follows from the seed. `batch_time` is asked each time that a chore
/// calls `spend_batch_time`.
Worker spawn_paced_worker(const Machine& machine, std::function<Seconds()> batch_time);

/// Suspends the calling chore of a paced worker for the time of one batch. On any other thread, it
/// returns at once.
void spend_batch_time();

}  // namespace troupe
