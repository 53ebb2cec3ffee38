#include "abi/intercept.h"

#include <cerrno>

#include "resident/residence.h"

namespace fftlift::abi {
namespace {

// FFTW's planners call each other through the dynamic linker, and so come back here.
thread_local bool is_planning = false;

class Planning {
 public:
  Planning() { is_planning = true; }
  Planning(const Planning&) = delete;
  Planning& operator=(const Planning&) = delete;
  ~Planning() { is_planning = false; }
};

// After the program's own exit handlers and static destructors, which may still execute plans.
[[gnu::destructor]] void write_reports() { Runtime::finish(); }

}  // namespace

void* plan(const Request& request, FunctionRef<std::optional<Problem>()> describe,
           FunctionRef<void*(unsigned)> real) {
  if (is_planning) return real(request.flags);
  const Planning planning;
  Runtime* runtime = nullptr;
  std::unique_ptr<Plan> plan;
  try {
    runtime = &Runtime::get();
    if (auto problem = describe())
      plan = std::make_unique<Plan>(Plan{std::move(*problem), request.arrays});
  } catch (const std::exception& error) {
    log(LogLevel::info, error.what());
  }
  if (plan) return runtime->plan(std::move(plan), request.flags, real);
  void* handle = real(request.flags);
  if (runtime != nullptr && handle != nullptr) runtime->remember(handle, nullptr);
  return handle;
}

void execute_known(const Plan& plan, const Arrays& arrays, FunctionRef<void()> real) {
  const int program_errno = errno;
  try {
    if (resident::attached_arrays > 0) {
      resident::execute(plan, arrays, real);
    } else {
      Runtime::get().execute(plan, arrays, real);
    }
  } catch (const std::exception& error) {
    // Only running out of memory while recovering gets here, and the arrays' state is unknown.
    stop_process(error.what());
  }
  errno = program_errno;
}

bool copy_plan(const void* handle) noexcept {
  return plan_table.find(handle) != nullptr && Runtime::get().copy(handle);
}

void destroy_plan(void* handle, FunctionRef<void(void*)> destroy) noexcept {
  if (plan_table.find(handle) != nullptr) handle = Runtime::get().destroy(handle);
  if (handle != nullptr) destroy(handle);
}

void clean_up(Precision precision, FunctionRef<void(void*)> destroy) noexcept {
  for (void* spare : Runtime::clean_up(precision)) destroy(spare);
  planner_settings(precision).threads = 1;
  planner_settings(precision).time_limit = FFTW_NO_TIMELIMIT;
}

}  // namespace fftlift::abi
