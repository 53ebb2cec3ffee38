#include "fftw/planner_gate.h"

#include <memory>

#include "process/forks.h"
#include "process/shield.h"
#include "process/threads.h"

namespace fftlift::fftw {
namespace {

bool try_enter(PlannerGate& gate) {
  ++gate.users;
  const pid_t helper = gate.helper;
  if (helper == 0 || helper == thread_id() || gate.helpers_process != process_id()) return true;
  --gate.users;
  return false;
}

void enter(PlannerGate& gate) {
  if (!try_enter(gate)) uncancellable([&] { sleep_until([&] { return try_enter(gate); }); });
}

bool try_close(PlannerGate& gate) {
  gate.helpers_process = process_id();
  if (pid_t none = 0; gate.users > 0 || !gate.helper.compare_exchange_strong(none, thread_id()))
    return false;
  if (gate.users == 0) return true;
  gate.helper = 0;
  return false;
}

// FFTW's hooks take no argument, so each gate needs a pair of its own.
constinit std::array<std::atomic<PlannerGate*>, 8> hooked_gates{};
using Hook = void();

template <std::size_t... place>
constexpr auto hooks_for(std::index_sequence<place...> /*all*/) {
  return std::array{std::pair<Hook*, Hook*>{[] { enter(*hooked_gates[place]); },
                                            [] { --hooked_gates[place].load()->users; }}...};
}

}  // namespace

// Other vendors' planners may run side by side, and fftlift never uses them by itself.
PlannerUse::PlannerUse(Instance& instance)
    : instance_(instance),
      turn_(instance.planner, instance.vendor == Vendor::fftw && instance.is_thread_safe) {
  if (instance.vendor == Vendor::fftw) enter(instance.gate);
}

PlannerUse::~PlannerUse() {
  if (instance_.vendor == Vendor::fftw) --instance_.gate.users;
}

void count_unseen_planning(const Library& library) {
  constexpr auto hooks = hooks_for(std::make_index_sequence<hooked_gates.size()>{});
  auto* set_hooks =
      reinterpret_cast<void (*)(Hook*, Hook*)>(library.find(function_named("set_planner_hooks")));
  if (set_hooks == nullptr || library.instance.has_programs_hooks) return;
  for (std::size_t place = 0; place < hooks.size(); ++place) {
    PlannerGate* owner = nullptr;
    if (hooked_gates[place].compare_exchange_strong(owner, &library.instance.gate) ||
        owner == &library.instance.gate)
      return set_hooks(hooks[place].first, hooks[place].second);
  }
}

void with_planner_idle(Instance& instance, std::function<void()> work) {
  constexpr Seconds patience{0.1};
  enum class Stage : std::uint8_t { waiting, working, done };
  const auto stage = std::make_shared<std::atomic<Stage>>(Stage::waiting);
  const auto help = [&gate = instance.gate, stage, patience, work = std::move(work)] {
    // A fork must not catch the planner in a use that the program cannot know of.
    if (const ForkDelay delay; delay && sleep_until([&] { return try_close(gate); }, patience)) {
      *stage = Stage::working;
      work();
      gate.helper = 0;
    }
    *stage = Stage::done;
  };
  // Until the gate is closed, a handler that jumps out could destroy what `work` uses.
  shielded([&] {
    try {
      start_detached("fftlift-measure", help);
      sleep_until([&] { return *stage != Stage::waiting; });
    } catch (const std::exception&) {
      *stage = Stage::done;
    }
  });
  sleep_until([&] { return *stage == Stage::done; });
}

}  // namespace fftlift::fftw
