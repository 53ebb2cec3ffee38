// The times that FFTW and the GPUs are expected to take for an fftw_mpi problem.
#pragma once

#include "planner/distributed_schedule.h"
#include "routing/cpu_model.h"
#include "routing/gpu_model.h"

namespace fftlift {

Route route_of(const DistributedSchedule& schedule);
std::string reason_of(const DistributedSchedule& schedule);

// For ranks that fill each node in turn, before any GPU has been looked at.
DistributedSchedule expected_schedule(const Problem& problem, const Machine& machine);

GpuCost gpu_cost(const DistributedSchedule& schedule, const Machine& machine);
Times fftw_mpi_times(const Problem& problem, CpuPlan plan, const Machine& machine);

}  // namespace fftlift
