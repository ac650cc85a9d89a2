// Runs a partitioner's balancer on a virtual clock, as Slabs does on a real one.
#pragma once

#include "yoke/study/simulator.hpp"

namespace yoke::study {

/// Is simulate() for a job that has this grid, and at least one worker.
Report simulate_grid(const Simulation& simulation, const GridModel& grid, Partitioner& partitioner);

}  // namespace yoke::study
