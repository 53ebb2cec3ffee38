#include "system/host.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "core/text.h"
#include "system/files.h"
#include "system/job.h"

namespace fftlift {
namespace {

namespace fs = std::filesystem;

std::optional<Index> number_in(const fs::path& file, std::string_view label = "") {
  return number_after(read_file(file).value_or(""), label);
}

std::vector<std::string> cgroups(std::string_view controller) {
  return cgroup_folders(read_file("/proc/self/cgroup").value_or(""), controller);
}

std::optional<Index> core_quota(const fs::path& cgroup) {
  auto quota = number_in(cgroup / "cpu.cfs_quota_us");
  auto period = number_in(cgroup / "cpu.cfs_period_us");
  if (const auto text = read_file(cgroup / "cpu.max")) {
    quota = leading_number(*text);
    period = leading_number(split(trimmed(*text), " ").back());
  }
  return quota && period > 0 ? std::optional{*quota / *period} : std::nullopt;
}

std::optional<Bytes> memory_limit(const fs::path& cgroup) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (const auto limit = number_in(cgroup / name)) return Bytes{*limit};
  }
  return std::nullopt;
}

cpu_set_t affinity_of(pid_t thread) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(thread, sizeof cores, &cores);
  return cores;
}

bool openmp_binds_threads() {
  const std::string binding = lowered(environment("OMP_PROC_BIND"));
  if (!binding.empty()) return binding != "false";
  return std::ranges::any_of(std::array{"OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
                             [](const char* name) { return !environment(name).empty(); });
}

cpu_set_t affinity() {
  cpu_set_t cores = affinity_of(getpid());
  if (!openmp_binds_threads()) return cores;
  CPU_OR(&cores, &cores, &cores_at_load);
  // If OpenMP was loaded before fftlift, only its threads show the job's other cores.
  for (const pid_t thread : thread_ids()) {
    const cpu_set_t more = affinity_of(thread);
    CPU_OR(&cores, &cores, &more);
  }
  return cores;
}

// Those that all ranks on this node divide. A launcher may also be kept on a core of its own.
Index job_cores(const cpu_set_t& own) {
  if (const auto launcher = launcher_process()) {
    const cpu_set_t launchers = affinity_of(*launcher);
    cpu_set_t both;
    CPU_OR(&both, &launchers, &own);
    if (CPU_EQUAL(&both, &launchers)) return CPU_COUNT(&launchers);
  }
  return sysconf(_SC_NPROCESSORS_ONLN);
}

}  // namespace

std::vector<std::string> cgroup_folders(std::string_view text, std::string_view controller) {
  std::vector<std::string> folders;
  for (const std::string_view line : split(text, "\n")) {
    // The path comes last, and may itself have colons.
    const auto fields = split(line, ":");
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && !std::ranges::contains(split(fields[1], ","), controller)) continue;
    fs::path folder = fs::path("/sys/fs/cgroup") / fields[1];
    folders.push_back(folder);
    for (const fs::path& part : fs::path(fields[2].begin(), line.end()).relative_path())
      folders.push_back(folder /= part);
  }
  return folders;
}

int usable_cores() {
  const cpu_set_t allowed = affinity();
  const int ranks = rank_from_environment().local_count;
  Index cores = std::min<Index>(CPU_COUNT(&allowed), job_cores(allowed) / ranks);
  for (const std::string& cgroup : cgroups("cpu")) {
    if (const auto quota = core_quota(cgroup)) cores = std::min(cores, *quota / ranks);
  }
  return static_cast<int>(std::max<Index>(cores, 1));
}

Resources expected_resources(const Options& options) {
  const Rank rank = rank_from_environment();
  const GpuShare share = gpu_share(rank, std::max(visible_gpus(), 1));
  const std::vector<DeviceId>& listed = options.devices;
  if (listed.empty())
    return {usable_cores(), rank.local_count, share.count, share.count, share.sharers};
  return {usable_cores(), rank.local_count, static_cast<int>(listed.size()),
          static_cast<int>(std::set(listed.begin(), listed.end()).size()), share.viewers};
}

Bytes host_memory() {
  Bytes memory = Bytes{sysconf(_SC_PAGESIZE)} * sysconf(_SC_PHYS_PAGES);
  for (const fs::path cgroup : cgroups("memory")) {
    memory = std::min(memory, memory_limit(cgroup).value_or(memory));
  }
  return memory;
}

Bytes available_host_memory() {
  Bytes memory = 1_KiB * number_in("/proc/meminfo", "MemAvailable:").value_or(0);
  for (const fs::path cgroup : cgroups("memory")) {
    if (const auto limit = memory_limit(cgroup)) {
      const Index held = std::max(number_in(cgroup / "memory.stat", "anon ").value_or(0),
                                  number_in(cgroup / "memory.stat", "total_rss ").value_or(0));
      memory = std::min(memory, *limit - Bytes{held});
    }
  }
  return memory;
}

cpu_set_t cores_near(int node) {
  const cpu_set_t allowed = affinity();
  cpu_set_t cores;
  CPU_ZERO(&cores);
  const std::string list =
      read_file(fmt::format("/sys/devices/system/node/node{}/cpulist", node)).value_or("");
  for (const std::string_view range : split(list, ",")) {
    const auto ends = split(range, "-");
    const Index last = std::min<Index>(parse_integer(ends.back()).value_or(-1), CPU_SETSIZE - 1);
    for (Index core = parse_integer(ends[0]).value_or(0); core <= last; ++core) {
      CPU_SET(static_cast<std::size_t>(core), &cores);
    }
  }
  CPU_AND(&cores, &cores, &allowed);
  return CPU_COUNT(&cores) > 0 ? cores : allowed;
}

}  // namespace fftlift
