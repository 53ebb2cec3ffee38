#include "abi/intercept.h"

#include "distributed/mpi_library.h"
#include "process/shield.h"
#include "runtime/runtime.h"

namespace fftlift::abi {
namespace {

// FFTW's planners call each other through the dynamic linker, and so come back here.
class Planning {
 public:
  [[gnu::always_inline]] explicit Planning(const Request& request) {
    outer = {__builtin_frame_address(0), request.arrays};
  }
  Planning(const Planning&) = delete;
  Planning& operator=(const Planning&) = delete;
  ~Planning() { outer = {}; }

  // A longjmp out of the planner leaves `outer` behind, so a nested call must also look like one:
  // on the same arrays, and a little further down the same stack.
  [[gnu::always_inline]] static bool is_nested(const Request& request) {
    constexpr std::uintptr_t most_depth = 65536;
    const auto depth = reinterpret_cast<std::uintptr_t>(outer.frame) -
                       reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    return depth > 0 && depth < most_depth && outer.arrays == request.arrays;
  }

 private:
  struct Outer {
    const void* frame;
    Arrays arrays;
  };
  static inline thread_local Outer outer{};
};

const PlanInfo* find_plan(const fftw::Library& fftw, const void* handle) {
  const PlanInfo* plan = plan_table.find(handle);
  return plan != nullptr && plan->describes(fftw, handle) ? plan : nullptr;
}

// The caller is using this FFTW's planner.
void forget(const fftw::Library& fftw, const void* handle) {
  const std::unique_ptr<PlanInfo> plan = plan_table.remove(handle);
  // Another FFTW's plan, which unseen code destroyed. That FFTW may be busy, or unloaded.
  if (plan && &plan->library->instance != &fftw.instance)
    static_cast<void>(plan->deferred.release());
}

void remember(const void* handle, std::unique_ptr<PlanInfo>& plan) {
  plan->fingerprint = fftw::fingerprint_of(plan->library->instance.vendor, handle);
  plan_table.insert(handle, plan);
}

}  // namespace

void* plan(const fftw::Library& fftw, const Request& request,
           FunctionRef<std::optional<Problem>()> describe, FunctionRef<void*(unsigned)> real) {
  const fftw::PlannerUse use(fftw.instance);
  if (Planning::is_nested(request)) return real(request.flags);
  const Planning planning(request);
  ++plans_on_this_thread;
  std::unique_ptr<PlanInfo> plan;
  try {
    if (auto problem = describe())
      plan = std::make_unique<PlanInfo>(std::move(*problem), request.arrays, request.flags, &fftw);
  } catch (const std::bad_alloc&) {
    return real(request.flags);
  }
  Runtime& runtime = Runtime::get();
  void* handle = plan ? runtime.plan(*plan, real) : real(request.flags);
  if (handle == nullptr) return nullptr;
  forget(fftw, handle);
  if (!plan) return handle;
  try {
    remember(handle, plan);
  } catch (const std::bad_alloc&) {
    return handle;  // it then stays with FFTW
  }
  return handle;
}

void* plan_distributed(std::unique_ptr<PlanInfo> plan, distributed::CommHandle comm,
                       const void* fftws_code, FunctionRef<void*()> real) {
  const fftw::PlannerUse use(plan->library->instance);
  Runtime& runtime = Runtime::get();
  const auto& [mpi, why_no_mpi] = distributed::mpi_library();
  distributed::Team* team = nullptr;
  std::string why_none;
  if (why_not_distributed(plan->problem) == nullptr) {
    if (mpi != nullptr) team = distributed::Team::of(*mpi, comm, fftws_code);
    if (team == nullptr) why_none = mpi == nullptr ? why_no_mpi : "some ranks run without fftlift";
    static constinit std::atomic<bool> has_warned{false};
    if (team == nullptr && runtime.options().mode != Mode::fftw && !has_warned.exchange(true))
      log(LogLevel::warn, "fftw_mpi plans stay on FFTW: " + why_none);
  }
  void* handle = real();
  if (handle == nullptr) return nullptr;
  forget(*plan->library, handle);
  runtime.plan_distributed(*plan, team, why_none);
  remember(handle, plan);
  return handle;
}

void execute_known(const PlanInfo& plan, const Arrays& arrays, FunctionRef<void()> real) {
  Runtime::get().execute(plan, arrays, real);
}

// Counting the copies ourselves also works over an FFTW that lacks this function.
void* copy_plan(const fftw::Library& fftw, void* handle) {
  if (handle == nullptr) return nullptr;
  const fftw::PlannerUse use(fftw.instance);
  auto* real = reinterpret_cast<void* (*)(void*)>(fftw.find(fftw::function_named("copy_plan")));
  const PlanInfo* plan = find_plan(fftw, handle);
  if (plan != nullptr) ++plan->copies;
  return real != nullptr ? real(handle) : plan != nullptr ? handle : nullptr;
}

void destroy_plan(const fftw::Library& fftw, void* handle) {
  const fftw::PlannerUse use(fftw.instance);
  const PlanInfo* plan = handle == nullptr ? nullptr : plan_table.find(handle);
  // FFTW would free its communicator, which MPI does not allow by then.
  if (plan != nullptr && plan->problem.distribution && plan->describes(fftw, handle)) {
    distributed::Mpi* mpi = distributed::mpi_library().calls;
    if (mpi != nullptr && mpi->is_finalized()) return;
  }
  if (plan != nullptr && --plan->copies > 0 && plan->describes(fftw, handle)) {
    if (fftw.find(fftw::function_named("copy_plan")) == nullptr) return;
  } else if (plan != nullptr) {
    forget(fftw, handle);
  }
  reinterpret_cast<void (*)(void*)>(fftw.find(fftw::function_named("destroy_plan")))(handle);
}

void* measured_plan(const fftw::Library& fftw, void* handle) {
  const PlanInfo* plan = find_plan(fftw, handle);
  if (plan == nullptr || !plan->deferred) return handle;
  plan->deferred->measure();
  const fftw::OwnedPlan* measured = plan->deferred->measured();
  return measured != nullptr ? measured->handle() : handle;
}

}  // namespace fftlift::abi
