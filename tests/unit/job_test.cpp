// What a process learns of its job from the launcher and the scheduler.
#include "system/job.h"

#include <boost/test/unit_test.hpp>

#include "support/setup.h"
#include "system/host.h"

namespace fftlift::test {

BOOST_AUTO_TEST_SUITE(job)

BOOST_AUTO_TEST_CASE(each_launchers_ranks) {
  struct Row {
    Variables variables;
    std::optional<int> global;
    int local, count;
  };
  const auto slurm = [](const char* node) {
    return Variables{{"SLURM_PROCID", "6"},
                     {"SLURM_LOCALID", "1"},
                     {"SLURM_STEP_NUM_TASKS", "13"},
                     {"SLURM_STEP_TASKS_PER_NODE", "4(x2),3,2"},
                     {"SLURM_NODEID", node}};
  };
  const std::vector<Row> rows{
      {{{"SLURM_PROCID", "0"}, {"SLURM_LOCALID", "0"}}, {}, 0, 1},  // a batch script
      {slurm("0"), 6, 1, 4},
      {slurm("1"), 6, 1, 4},
      {slurm("2"), 6, 1, 3},
      {slurm("3"), 6, 1, 2},
      {{{"PALS_RANKID", "9"}, {"PALS_LOCAL_RANKID", "1"}, {"PALS_LOCAL_SIZE", "4"}}, 9, 1, 4},
      {{{"PMI_RANK", "9"}, {"PMI_LOCAL_RANK", "2"}, {"PMI_LOCAL_SIZE", "7"}}, 9, 2, 7},
      {{{"MPI_LOCALRANKID", "3"}, {"MPI_LOCALNRANKS", "5"}, {"SLURM_LOCALID", "0"}}, {}, 3, 5}};
  for (const Row& row : rows) {
    const ScopedEnvironment environment(row.variables);
    const Rank rank = rank_from_environment();
    BOOST_TEST(
        (rank.global == row.global && rank.local == row.local && rank.local_count == row.count),
        "row " << &row - rows.data());
  }
}

BOOST_AUTO_TEST_CASE(shares_of_the_gpus) {
  struct Row {
    int local, ranks, visible, job_gpus;
    int first, count, sharers;
  };
  for (const Row& row : std::vector<Row>{{0, 1, 8, 8, 0, 8, 1},
                                         {5, 8, 8, 8, 5, 1, 1},
                                         {5, 8, 1, 8, 0, 1, 1},
                                         {5, 8, 1, 1, 0, 1, 8},
                                         {3, 4, 2, 8, 0, 2, 1},
                                         {9, 16, 1, 4, 0, 1, 4},
                                         {4, 6, 4, 4, 0, 1, 2},
                                         {3, 6, 4, 4, 3, 1, 1}}) {
    const GpuShare share = gpu_share({{}, row.local, row.ranks}, row.visible, row.job_gpus);
    BOOST_TEST(
        (share.first == row.first && share.count == row.count && share.sharers == row.sharers),
        row.ranks << " ranks see " << row.visible << " of " << row.job_gpus);
  }
}

BOOST_AUTO_TEST_CASE(slurm_says_whether_a_task_has_its_own_gpu) {
  const ScopedEnvironment step({{"SLURM_LOCALID", "5"}, {"SLURM_STEP_TASKS_PER_NODE", "8"}});
  for (const auto& [name, value] : {std::pair{"SLURM_GPUS_PER_TASK", "1"},
                                    {"SLURM_GPUS_PER_TASK", "a100:1"},
                                    {"SLURM_TRES_PER_TASK", "cpu=4,gres/gpu=1"}}) {
    const ScopedEnvironment request(Variables{{name, value}});
    BOOST_TEST(gpu_share(rank_from_environment(), 1).sharers == 1, value);
  }
}

BOOST_AUTO_TEST_CASE(a_cgroups_path_may_have_colons) {
  const std::vector<std::string> wanted{"/sys/fs/cgroup/", "/sys/fs/cgroup/pods",
                                        "/sys/fs/cgroup/pods/a.slice:cri:7"};
  BOOST_TEST(cgroup_folders("3:memory:/other\n0::/pods/a.slice:cri:7\n", "cpu") == wanted);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
