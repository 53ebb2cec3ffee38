// `fftlift run`: becomes the program, or stays as its parent if there is something to say
// afterwards.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/executable.h"
#include "cli/report_folder.h"
#include "cli/summary.h"
#include "cli/supervisor.h"
#include "core/options.h"
#include "core/text.h"
#include "system/mappings.h"

namespace fftlift::cli {
namespace {

namespace fs = std::filesystem;

void prepend(const char* variable, const std::string& item) {
  const std::string_view old = environment(variable);
  setenv(variable, old.empty() ? item.c_str() : fmt::format("{}:{}", item, old).c_str(), 1);
}

void set_preload() {
  fs::path library = library_folder() / "libfftlift.so.0";
  if (!fs::exists(library)) throw std::runtime_error(library.string() + " is missing");
  if (library.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("the loader cannot take a path with ':' or ';': move " +
                             library.parent_path().parent_path().string());
  }
  // LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not.
  if (library.string().contains(' ')) {
    prepend("LD_LIBRARY_PATH", library.parent_path());
    library = library.filename();
  }
  // Ours goes ahead of any FFTW that the user preloads, but AddressSanitizer insists on being
  // first.
  std::vector<std::string_view> items = split(environment("LD_PRELOAD"), ": ");
  std::erase(items, "");
  const bool sanitized = !items.empty() && items[0].contains("asan");
  items.insert(items.begin() + (sanitized ? 1 : 0), library.native());
  setenv("LD_PRELOAD", fmt::format("{}", fmt::join(items, ":")).c_str(), 1);
}

}  // namespace

int run(char** command, const RunSettings& settings) {
  set_preload();
  // The library tells AddressSanitizer to accept it by this function, unless the program has its
  // own.
  if (const Executable file(find_on_path(command[0])); file.exports("__asan_default_options"))
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  const bool verify = quiet_options().verify;
  if (!settings.summary && !verify) become(command);

  ReportFolder folder;
  setenv(report_folder_variable, folder.path().c_str(), 1);
  const Stopwatch stopwatch;
  const Ending ending = supervise(command);
  const Seconds run_time = stopwatch.elapsed();
  int own_status = 0;
  folder.collect(ending.was_stopped, [&](std::vector<Report> reports) {
    const bool has_seen_nothing = reports.empty();
    const Summary merged(std::move(reports));
    if (verify) merged.print_verification();
    if (settings.summary || has_seen_nothing)
      merged.print_routes(run_time, ending.was_stopped, settings.node);
    if (verify && !merged.has_verified()) own_status = nothing_verified_status;
    if (merged.has_mismatch()) own_status = mismatch_status;
  });
  const int status = ending.status;
  if (WIFSIGNALED(status)) return die_of(WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? own_status : WEXITSTATUS(status);
}

}  // namespace fftlift::cli
