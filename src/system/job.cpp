#include "system/job.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/fft_shape.h"
#include "core/text.h"
#include "system/files.h"

namespace fftlift {
namespace {

constexpr const char* visible_variable = "CUDA_VISIBLE_DEVICES";

// A launcher that runs inside a Slurm step leaves the step's variables set, so Slurm's come last.
constexpr std::array local_rank_variables{"OMPI_COMM_WORLD_LOCAL_RANK",
                                          "MV2_COMM_WORLD_LOCAL_RANK",
                                          "MPI_LOCALRANKID",
                                          "PALS_LOCAL_RANKID",
                                          "PMI_LOCAL_RANK",
                                          "SLURM_LOCALID"};
constexpr std::array local_count_variables{"OMPI_COMM_WORLD_LOCAL_SIZE",
                                           "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                           "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"};

std::optional<int> count_in(std::string_view text) {
  const auto value = leading_number(text);
  return value ? std::optional{static_cast<int>(std::min<Index>(*value, 1 << 24))} : std::nullopt;
}

std::optional<int> first_set(const auto& variables) {
  for (const char* variable : variables) {
    if (const auto value = count_in(environment(variable))) return value;
  }
  return std::nullopt;
}

// "4(x2),3" is four tasks on each of the first two nodes, and three on the third.
std::optional<int> slurm_tasks_on_node() {
  int node = count_in(environment("SLURM_NODEID")).value_or(0);
  for (const std::string_view group : split(environment("SLURM_STEP_TASKS_PER_NODE"), ",")) {
    const auto parts = split(group, "x");
    node -= parts.size() > 1 ? count_in(parts[1]).value_or(1) : 1;
    if (node < 0) return count_in(parts[0]);
  }
  return std::nullopt;
}

// Written as "1", "a100:1", "cpu=4,gres/gpu=1" or "gres:gpu:a100:1".
std::optional<int> slurm_gpus_per_task() {
  const auto count = [](std::string_view text) { return count_in(split(text, ":=").back()); };
  for (const std::string_view resource : split(environment("SLURM_TRES_PER_TASK"), ",")) {
    if (resource.contains("gpu")) return count(resource);
  }
  return count(environment("SLURM_GPUS_PER_TASK"));
}

// The distinct ones, in a list of NAME=VALUE entries that each end with a null.
std::set<std::string> values_in(std::string_view entries, std::string_view name) {
  std::set<std::string> values;
  for (const std::string_view entry : split(entries, {"\0", 1})) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      values.emplace(trimmed(entry.substr(name.size() + 1)));
  }
  return values;
}

pid_t parent_of(pid_t process) {
  const std::string status = process_file(process, "status").value_or("");
  return static_cast<pid_t>(number_after(status, "PPid:").value_or(0));
}

// CUDA ignores an invalid entry, such as -1, and all after it.
int count_listed(std::string_view list) {
  const auto items = split(list, ",");
  const auto is_valid = [](std::string_view item) {
    return leading_number(item) || item.starts_with("GPU-") || item.starts_with("MIG-");
  };
  return static_cast<int>(std::ranges::find_if_not(items, is_valid) - items.begin());
}

// A container has files only for its own GPUs, and a job's cgroup denies access to the others'.
int accessible_gpus() {
  constexpr int most_gpus = 32;
  int count = 0;
  for (int number = 0; number < most_gpus; ++number)
    count += access(fmt::format("/dev/nvidia{}", number).c_str(), R_OK | W_OK) == 0 ? 1 : 0;
  return count;
}

// A rank that sees one GPU may have it to itself, or all ranks may have been given the same one.
// What the launcher itself was given tells the two apart.
int job_gpus(const Rank& rank, int visible) {
  const auto per_task = slurm_gpus_per_task();
  if (per_task && slurm_tasks_on_node() == rank.local_count) return *per_task * rank.local_count;
  const pid_t launcher = launcher_process().value_or(0);
  const auto variables = process_file(launcher, "environ");
  const std::string own(environment(visible_variable));
  const auto given = values_in(process_file(launcher, "cmdline").value_or(""), visible_variable);
  if (given.contains(own)) return visible * static_cast<int>(given.size());
  const auto launchers = values_in(variables.value_or(""), visible_variable);
  if (!launchers.empty()) return count_listed(*launchers.begin());
  if (const auto on_node = count_in(environment("SLURM_GPUS_ON_NODE"))) return *on_node;
  if (!variables || own.empty()) return visible;
  const int on_node = accessible_gpus();
  return on_node > 0 ? on_node : visible * rank.local_count;
}

}  // namespace

Rank rank_from_environment() {
  Rank rank;
  rank.global =
      first_set(std::array{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"});
  // A Slurm batch script has a task id too, but only a step has several tasks.
  if (!rank.global && count_in(environment("SLURM_STEP_NUM_TASKS")) > 1)
    rank.global = count_in(environment("SLURM_PROCID"));
  rank.local = first_set(local_rank_variables).value_or(0);
  const auto count = first_set(local_count_variables);
  rank.local_count = std::max(rank.local + 1, count.value_or(slurm_tasks_on_node().value_or(1)));
  return rank;
}

// The nearest ancestor that does not have this process's rank. Those between are wrappers.
std::optional<pid_t> launcher_process() {
  const auto* variable = std::ranges::find_if(
      local_rank_variables, [](const char* name) { return !environment(name).empty(); });
  if (variable == local_rank_variables.end() || rank_from_environment().local_count == 1)
    return std::nullopt;
  for (pid_t process = getppid(); process > 0; process = parent_of(process)) {
    const auto values = values_in(process_file(process, "environ").value_or(""), *variable);
    if (!values.contains(std::string(environment(*variable)))) return process;
  }
  return std::nullopt;
}

int visible_gpus() {
  const int accessible = accessible_gpus();
  if (std::getenv(visible_variable) == nullptr) return accessible;
  return std::min(accessible, count_listed(environment(visible_variable)));
}

GpuShare gpu_share(const Rank& rank, int visible, int job_gpus) {
  const auto viewers =
      static_cast<int>(divide_up(Index{rank.local_count} * visible, std::max(job_gpus, visible)));
  if (viewers == 1) return {0, std::min(visible, static_cast<int>(most_shards)), 1, 1};
  const int own = rank.local % visible;
  const auto sharers = static_cast<int>(slice_of(viewers, visible, own).count);
  return {own, 1, std::max(sharers, 1), viewers};
}

GpuShare gpu_share(const Rank& rank, int visible) {
  return gpu_share(rank, visible, rank.local_count == 1 ? visible : job_gpus(rank, visible));
}

}  // namespace fftlift
