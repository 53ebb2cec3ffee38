// What this process may use of the machine.
#pragma once

#include <sched.h>

#include "core/options.h"
#include "core/resources.h"
#include "core/units.h"

namespace fftlift {

// OpenMP may bind the main thread to one core as it loads, so the library records the process's
// cores here before that. Empty in other programs.
inline constinit cpu_set_t cores_at_load{};

// The cores that affinity, the cgroup's quota and the other ranks leave to this process.
int usable_cores();

// With the GPUs that it can expect, as CUDA is not asked. One if there seems to be none.
Resources expected_resources(const Options& options);

// Physical memory, or the cgroup's limit if that is less.
Bytes host_memory();
// What can be allocated now without swapping or passing the cgroup's limit.
Bytes available_host_memory();

// The cores of a NUMA node that this process may run on, or all of its cores if there are none.
cpu_set_t cores_near(int node);

// The folders of the cgroup that /proc/self/cgroup's `text` names, and of its ancestors, in version
// 2 and in version 1's `controller`.
std::vector<std::string> cgroup_folders(std::string_view text, std::string_view controller);

}  // namespace fftlift
