#include "core/host.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/files.h"
#include "core/text.h"

namespace fftlift {
namespace {

namespace fs = std::filesystem;

// Slurm writes counts such as "4(x2),3".
std::optional<Index> leading_number(std::string_view text) {
  text = trimmed(text);
  Index value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && value >= 0 ? std::optional{value} : std::nullopt;
}

std::optional<int> first_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const auto value = leading_number(environment(variable))) {
      return static_cast<int>(std::min<Index>(*value, 1 << 24));
    }
  }
  return std::nullopt;
}

std::optional<Index> number_in(const fs::path& file, std::string_view label = "") {
  const std::string text = fmt::format("\n{}", read_file(file).value_or(""));
  const std::size_t at = text.find(fmt::format("\n{}", label));
  if (at == std::string::npos) return std::nullopt;
  return leading_number(std::string_view(text).substr(at + 1 + label.size()));
}

// This process's cgroup and its ancestors, in version 2 and in version 1's `controller`.
std::vector<fs::path> cgroups(std::string_view controller) {
  std::vector<fs::path> folders;
  const std::string text = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(text, "\n")) {
    const auto fields = split(line, ":");
    if (fields.size() != 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ","), controller) == 0) continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / fields[1]);
    for (const fs::path& part : fs::path(fields[2]).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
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

cpu_set_t affinity() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(getpid(), sizeof cores, &cores);
  // OpenMP then binds even the main thread to one core, though the process has them all.
  const std::string binding = lowered(environment("OMP_PROC_BIND"));
  if (binding != "false" && !(binding.empty() && environment("OMP_PLACES").empty())) {
    for (long core = 0; core < std::min<long>(sysconf(_SC_NPROCESSORS_ONLN), CPU_SETSIZE); ++core) {
      CPU_SET(static_cast<std::size_t>(core), &cores);
    }
  }
  return cores;
}

}  // namespace

Rank rank_from_environment() {
  Rank rank;
  rank.global = first_set({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"});
  // A Slurm batch script has a task id too, but only a step has several tasks.
  if (!rank.global && first_set({"SLURM_STEP_NUM_TASKS"}) > 1) {
    rank.global = first_set({"SLURM_PROCID"});
  }
  rank.local = first_set({"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                          "MPI_LOCALRANKID", "SLURM_LOCALID"})
                   .value_or(0);
  rank.local_count =
      std::max(rank.local + 1, first_set({"OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
                                          "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"})
                                   .value_or(1));
  return rank;
}

int usable_cores() {
  const cpu_set_t allowed = affinity();
  const int ranks = rank_from_environment().local_count;
  Index cores = std::min<Index>(CPU_COUNT(&allowed), sysconf(_SC_NPROCESSORS_ONLN) / ranks);
  for (const fs::path& cgroup : cgroups("cpu")) {
    if (const auto quota = core_quota(cgroup)) cores = std::min(cores, *quota / ranks);
  }
  return static_cast<int>(std::max<Index>(cores, 1));
}

Bytes host_memory() {
  Bytes memory = Bytes{sysconf(_SC_PAGESIZE)} * sysconf(_SC_PHYS_PAGES);
  for (const fs::path& cgroup : cgroups("memory")) {
    memory = std::min(memory, memory_limit(cgroup).value_or(memory));
  }
  return memory;
}

Bytes available_host_memory() {
  Bytes memory = 1_KiB * number_in("/proc/meminfo", "MemAvailable:").value_or(0);
  for (const fs::path& cgroup : cgroups("memory")) {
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
