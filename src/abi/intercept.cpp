#include "abi/intercept.h"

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
  if (plan && &plan->library.instance != &fftw.instance)
    static_cast<void>(plan->deferred.release());
}

}  // namespace

void* plan(const fftw::Library& fftw, const Request& request,
           FunctionRef<std::optional<Problem>()> describe, FunctionRef<void*(unsigned)> real) {
  const fftw::PlannerUse use(fftw.instance);
  if (Planning::is_nested(request)) return real(request.flags);
  const Planning planning(request);
  std::unique_ptr<PlanInfo> plan;
  try {
    if (auto problem = describe())
      plan = std::make_unique<PlanInfo>(std::move(*problem), request.arrays, request.flags, fftw);
  } catch (const std::bad_alloc&) {
    return real(request.flags);
  }
  Runtime& runtime = Runtime::get();
  void* handle = plan ? runtime.plan(*plan, real) : real(request.flags);
  if (handle == nullptr) return nullptr;
  forget(fftw, handle);
  if (!plan) return handle;
  plan->fingerprint = fftw::fingerprint_of(fftw.instance.vendor, handle);
  try {
    plan_table.insert(handle, plan);
  } catch (const std::bad_alloc&) {
    return handle;  // it then stays with FFTW
  }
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
