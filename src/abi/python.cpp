// What the Python package calls, through ctypes and so without the GIL. python/fftlift/_library.py
// declares the same functions, and they are no part of the public interface.
#include <array>
#include <cstdlib>

#include "abi/intercept.h"
#include "abi/libc_imports.h"
#include "core/notation.h"
#include "engine/result_pool.h"
#include "process/shield.h"
#include "runtime/runtime.h"
#include "system/host.h"

namespace fftlift::abi {
namespace {

enum class Advice : std::int8_t { never_ask_again = -1, cpu, gpu };

thread_local Runtime::Decision decision;

constinit PerProcess<std::unique_ptr<ResultPool>> pools;

ResultPool& pool() {
  return *pools.get([](const std::unique_ptr<ResultPool>* /*parent*/) {
    const Bytes share = host_memory() / 16;
    return std::make_unique<ResultPool>(
        std::min(share, Runtime::get().options().pinned_memory.value_or(share)));
  });
}

void* allocate(void* /*context*/, std::size_t size) {
  void* block = nullptr;
  succeeds([&] { block = pool().take({static_cast<Index>(size)}); });
  return block;
}

// A forked child frees its parent's results, and may have no use for a pool.
void release(void* /*context*/, void* block, std::size_t /*size*/) {
  const auto* own = pools.find();
  if (own == nullptr || block == nullptr || !succeeds([&] { (*own)->give_back(block); }))
    std::free(block);
}

// NumPy's PyDataMem_Handler. Arrays keep using it until the very end, so it cannot be Python's.
constinit struct {
  std::array<char, 127> name{"fftlift"};
  std::uint8_t version = 1;
  void* context = nullptr;
  decltype(&allocate) malloc = allocate;
  void* (*calloc)(void*, std::size_t, std::size_t) = [](void* /*context*/, std::size_t count,
                                                        std::size_t size) {
    return std::calloc(count, size);
  };
  void* (*realloc)(void*, void*, std::size_t) =
      [](void* /*context*/, void* block, std::size_t size) { return std::realloc(block, size); };
  decltype(&release) free = release;
} memory_handler;

}  // namespace

extern "C" {

void* fftlift_python_memory_handler() { return &memory_handler; }

// A capsule keeps the address of its name.
const char* fftlift_python_capsule_name() { return "mem_handler"; }

void fftlift_python_promise_exit_notice() { promise_exit_notice(); }

void fftlift_python_give_exit_notice() { give_exit_notice(); }

// It grows if a pyFFTW object is built on an FFTW whose calls fftlift sees anyway.
Index fftlift_python_fftw_plans() { return plans_on_this_thread; }

// A transform of fewer elements needs no plan.
Index fftlift_python_least_elements() {
  return Runtime::get().follows_small_plans() ? 0 : always_too_small;
}

bool fftlift_python_verifies() { return Runtime::get().options().verify; }

// Null if its calls are of no concern.
PlanInfo* fftlift_python_plan(const char* problem, CpuLibrary library, int threads, bool measured) {
  std::unique_ptr<PlanInfo> plan;
  if (!succeeds(
          [&] { plan = std::make_unique<PlanInfo>(parse_problem(problem), Arrays{}, 0, nullptr); }))
    return nullptr;
  plan->cpu = {library == CpuLibrary::fftw ? threads : busy_workers(plan->problem, threads),
               measured, library};
  Runtime::get().plan_for_python(*plan);
  return plan->is_followed() ? plan.release() : nullptr;
}

void fftlift_python_destroy(PlanInfo* plan) { delete plan; }

// `out` is null for a result that has yet to be made. Unless the advice is never to ask again, one
// of the next two functions must end the call.
Advice fftlift_python_begin(const PlanInfo* plan, std::byte* in, std::byte* out) {
  Runtime& runtime = Runtime::get();
  if (!runtime.follows_small_plans() && runtime.lifecycle().has_given_up())
    return Advice::never_ask_again;
  decision = runtime.begin_execute(*plan, {{in}, {out}});
  return decision.verdict == Verdict::gpu ? Advice::gpu : Advice::cpu;
}

// If it returns false, the call has not ended. `reference` writes the CPU's result to `out`.
bool fftlift_python_lift(const PlanInfo* plan, std::byte* in, std::byte* out, void (*reference)()) {
  bind_libc_imports();
  return Runtime::get().lift(*plan, {{in}, {out}}, decision, [&] { reference(); });
}

void fftlift_python_end_on_cpu(const PlanInfo* plan) { Runtime::get().end_on_cpu(*plan, decision); }

}  // extern "C"

}  // namespace fftlift::abi
