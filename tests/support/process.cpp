#include "support/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <set>

#include "core/text.h"
#include "process/threads.h"
#include "system/files.h"

namespace fftlift::test {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(),
                         [](const auto& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

bool agree(std::string_view got, std::string_view wanted) {
  auto ours = split(got, " ");
  auto theirs = split(wanted, " ");
  std::erase(ours, "");
  std::erase(theirs, "");
  if (got == wanted || ours.size() != theirs.size() || (ours[0] != "float" && ours[0] != "double"))
    return got == wanted;
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 2; i < ours.size(); ++i) {
    const double number = std::stod(std::string(theirs[i]));
    difference += std::pow(std::stod(std::string(ours[i])) - number, 2);
    scale += number * number;
  }
  return std::sqrt(difference) <= (ours[0] == "float" ? 2e-6 : 1e-14) * std::sqrt(scale);
}

}  // namespace

Index Finished::total(Index ProblemReport::* count) const {
  Index sum = 0;
  for (const Report& report : reports) {
    for (const ProblemReport& entry : report.plans) sum += entry.*count;
  }
  return sum;
}

Index Finished::warnings() const {
  return std::ranges::count_if(split(err, "\n"),
                               [](auto line) { return line.starts_with("fftlift: "); });
}

Finished run(const Command& command, Variables variables) {
  const TemporaryFolder folder;
  variables.emplace("FFTLIFT_REPORT", folder / "report.json");
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    if (!text.starts_with("FFTLIFT_"))
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables) settings.push_back(fmt::format("{}={}", name, value));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (folder / "out").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (folder / "err").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &files, nullptr,
                                 pointers_to(command).data(), pointers_to(settings).data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
  int status = 0;
  constexpr Seconds longest_run{150};
  if (!sleep_until([&] { return waitpid(child, &status, WNOHANG) == child; }, longest_run)) {
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
  }

  Finished finished{WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status),
                    read_file(folder / "out").value_or(""),
                    read_file(folder / "err").value_or(""),
                    {}};
  for (const auto& file :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder.path()), {})) {
    if (file.extension() == ".json")
      finished.reports.push_back(parse_report(read_file(file).value_or("")));
  }
  return finished;
}

std::string program(const std::string& name) { return build_folder() / "programs" / name; }

std::string fftlift_command() { return build_folder() / "bin" / "fftlift"; }

Variables on_device(Variables more, int gpus) {
  const Options options = options_for(gpus);
  std::string devices;
  for (const DeviceId id : options.devices) devices += fmt::format("{},", static_cast<int>(id));
  more.insert({{"FFTLIFT_MODE", "gpu"},
               {"FFTLIFT_BACKEND", options.backend},
               {"FFTLIFT_DEVICES", devices},
               {"FFTLIFT_THREADS", "3"},
               {"FFTLIFT_SIM_DEVICES", std::to_string(gpus)}});
  return more;
}

Variables preloaded(Variables more) {
  more.emplace("LD_PRELOAD", build_folder() / "lib" / "libfftlift.so");
  return more;
}

Variables mpirun_anywhere(Variables more) {
  more.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
               {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
               {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
               {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
               {"OMPI_MCA_pml", "ob1"},
               {"OMPI_MCA_btl", "self,vader"}});
  return more;
}

std::string difference(const std::string& got, const std::string& wanted) {
  const auto ours = split(got, "\n");
  const auto theirs = split(wanted, "\n");
  if (ours.size() != theirs.size())
    return fmt::format("{} lines for {}", ours.size(), theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (!agree(ours[i], theirs[i])) {
      return fmt::format("line {}: '{}' for '{}'", i + 1, ours[i].substr(0, 90),
                         theirs[i].substr(0, 90));
    }
  }
  return {};
}

}  // namespace fftlift::test
