#include "fftw/planner_gate.h"

#include "process/forks.h"
#include "process/shield.h"
#include "process/threads.h"

namespace fftlift::fftw {
namespace {

constinit std::atomic<int> users{0};
constinit std::atomic<pid_t> own_user{0};     // the thread in `with_planners_idle`
constinit std::atomic<pid_t> own_process{0};  // as a child may be forked meanwhile

bool try_enter() {
  ++users;
  if (const pid_t thread = own_user;
      thread == 0 || thread == thread_id() || own_process != process_id())
    return true;
  --users;
  return false;
}

void enter() {
  if (!try_enter()) uncancellable([] { sleep_until([] { return try_enter(); }); });
}

void leave() { --users; }

bool try_own() {
  own_process = process_id();
  if (pid_t none = 0; users > 0 || !own_user.compare_exchange_strong(none, thread_id()))
    return false;
  if (users == 0) return true;
  own_user = 0;
  return false;
}

}  // namespace

PlannerUse::PlannerUse(Instance& instance) : is_counted_(instance.vendor == Vendor::fftw) {
  if (!is_counted_) return;
  if (instance.is_thread_safe) turn_.emplace(instance.planner);
  enter();
}

PlannerUse::~PlannerUse() {
  if (is_counted_) leave();
}

void count_unseen_planning(const Library& library) {
  auto* set_hooks = reinterpret_cast<void (*)(void (*)(), void (*)())>(
      library.find(function_named("set_planner_hooks")));
  if (set_hooks != nullptr && !library.instance.has_programs_hooks) set_hooks(enter, leave);
}

bool with_planners_idle(Seconds patience, FunctionRef<void()> work) {
  // A fork must not catch the planner in a use that the program cannot know of.
  const ForkDelay delay;
  if (!delay || !sleep_until([] { return try_own(); }, patience)) return false;
  uncancellable(work);
  own_user = 0;
  return true;
}

}  // namespace fftlift::fftw
