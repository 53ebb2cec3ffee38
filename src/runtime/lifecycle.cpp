#include "runtime/lifecycle.h"

#include "process/descriptors.h"
#include "process/last_thread.h"
#include "process/loader_lock.h"
#include "process/resource_limits.h"
#include "process/shield.h"

namespace fftlift {
namespace {

constexpr const char* closed_descriptors = "the program has closed CUDA's file descriptors";

}  // namespace

Lifecycle::Access::Access(Lifecycle& lifecycle, Need need)
    : lifecycle_(lifecycle), obstacle_(open(need)) {
  if (engine_) context_.emplace(engine_->backend());
}

const char* Lifecycle::Access::open(Need need) {
  if (!exit_delay_) return "the process is exiting";
  while (lifecycle_.state_ != State::unavailable) {
    if (need == Need::optional) {
      if (is_loader_busy()) return "the program is in the middle of loading a library";
      if (!driver_descriptors_are_intact()) return closed_descriptors;
    }
    lifecycle_.start_and_wait();
    // Not before: the start itself waits for a fork to end.
    fork_delay_.emplace();
    engine_ = lifecycle_.running_engine();
    if (!engine_)
      return lifecycle_.state_ == State::unavailable ? nullptr : "CUDA is still starting";
    if (!engine_->backend().was_reset()) break;
    fork_delay_.reset();
    lifecycle_.replace(std::exchange(engine_, nullptr));
  }
  return nullptr;
}

Lifecycle::Access::~Access() {
  if (lifecycle_.state_ == State::unavailable) {
    lifecycle_.say_why();
  } else if (obstacle_ == closed_descriptors && !lifecycle_.has_said_why_.exchange(true)) {
    log(LogLevel::warn, "staying on the CPU: " + why_refused());
  }
}

std::string Lifecycle::Access::why_refused() const {
  return obstacle_ != nullptr ? obstacle_ : lifecycle_.why_unavailable();
}

Lifecycle::Lifecycle(const Options& options, std::shared_ptr<ArrayRegistry> registry,
                     std::function<Profile()> profile, const Lifecycle* parent)
    : options_(options), registry_(std::move(registry)), profile_(std::move(profile)) {
  if (parent == nullptr) return;
  is_kept_from_children_ = parent->is_kept_from_children_.load();
  if (parent->state_ == State::unavailable) {
    give_up(parent->why_unavailable());
    has_said_why_ = parent->has_said_why_.load();
  } else if (is_kept_from_children_) {
    give_up("a child forked after CUDA has started cannot use it");
  }
}

void Lifecycle::prepare_in_background(const Problem& problem) {
  // A program may make thousands of plans, and execute few.
  constexpr std::size_t most_waiting = 8;
  if (state_ == State::unavailable || !is_told_of_exit()) return;
  begin_start();
  succeeds([&] {
    const LeafLock lock(mutex_);
    if (to_prepare_.size() == most_waiting) return;
    to_prepare_.push_back(problem);
    if (to_prepare_.size() == 1) start_detached("fftlift-prepare", [this] { prepare_all(); });
  });
}

void Lifecycle::prepare_all() {
  sleep_until([&] { return state_ != State::starting; });
  for (bool is_done = false; !is_done;) {
    between_forks([&] {
      // The first execute will meet any failure too, and recover.
      succeeds([&] {
        const Problem problem = next_to_prepare();
        if (state_ != State::running) return;
        if (const Access engine(*this); engine) engine->warm_up(problem);
        renew_exit_handler();
      });
      const LeafLock lock(mutex_);
      to_prepare_.pop_front();
      is_done = to_prepare_.empty();
    });
  }
}

Problem Lifecycle::next_to_prepare() {
  const LeafLock lock(mutex_);
  return to_prepare_.front();
}

// Always on a helper thread, so that the program's thread can stop waiting for it.
void Lifecycle::begin_start() {
  if (State idle = State::idle;
      state_ != idle || !state_.compare_exchange_strong(idle, State::starting))
    return;
  keep_from_children();
  try {
    renew_exit_handler();
    start_detached("fftlift-start", [this] {
      const ExitDelay delay;
      bool has_ended = false;
      if (delay) between_forks([&] { has_ended = succeeds([&] { start(); }); });
      if (!has_ended) state_ = State::idle;
    });
  } catch (const std::exception& error) {
    give_up(error.what());
  }
}

void Lifecycle::start() {
  if (const auto why = why_limits_forbid_cuda(options_.mode == Mode::gpu)) return give_up(*why);
  std::shared_ptr<Engine> engine;
  std::string failure;
  try {
    const LowDescriptorsTaken taken;
    engine = std::make_shared<Engine>(options_, profile_(), registry_);
    note_driver_descriptors();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  renew_exit_handler();
  try {
    exit_after_last_program_thread();  // a start that failed may have left threads too
  } catch (const std::exception& error) {
    log(LogLevel::info, error.what());
  }
  // A start that the exit has cut short is no failure to tell of.
  if (!engine && !ExitDelay()) return static_cast<void>(state_ = State::idle);
  if (!engine) return give_up(failure);
  const LeafLock lock(mutex_);
  engine_ = std::move(engine);
  state_ = State::running;
}

void Lifecycle::start_and_wait() {
  constexpr Seconds longest_start{30};
  begin_start();
  if (state_ == State::starting && !has_waited_in_vain_) {
    has_waited_in_vain_ =
        !sleep_until([&] { return state_ != State::starting || is_loader_busy(); }, longest_start);
  }
}

std::shared_ptr<Engine> Lifecycle::running_engine() {
  const LeafLock lock(mutex_);
  return state_ == State::running ? engine_ : nullptr;
}

void Lifecycle::replace(const std::shared_ptr<Engine>& reset) {
  // Resident arrays may keep it alive, but it must let go of the program's memory now.
  const ContextGuard context(reset->backend());
  reset->pins().forget_all();
  const DeviceUsage usage = reset->usage();
  const LeafLock lock(mutex_);
  if (engine_ != reset || state_ != State::running) return;
  before_resets_ = before_resets_.followed_by(usage);
  engine_.reset();
  state_ = State::idle;
}

void Lifecycle::unpin(bool only_for_programs_cuda) {
  const std::shared_ptr<Engine> engine = running_engine();
  if (!engine || !engine->pins().has_pins()) return;
  const ExitDelay delay;
  if (!delay || !driver_descriptors_are_intact()) return;
  if (only_for_programs_cuda && !engine->pins().program_uses_cuda()) return;
  on_large_stack([&] {
    const ContextGuard context(engine->backend());
    engine->pins().unpin_all();
  });
}

void Lifecycle::give_up(const std::string& why) {
  auto text = std::make_unique<const std::string>(why);
  if (const std::string* none = nullptr; why_.compare_exchange_strong(none, text.get())) {
    static_cast<void>(text.release());
  }
  state_ = State::unavailable;
}

std::string Lifecycle::why_unavailable() const {
  const std::string* why = why_;
  return why == nullptr ? "" : *why;
}

void Lifecycle::say_why() {
  if (!has_said_why_.exchange(true))
    log(LogLevel::warn, "staying on the CPU: " + why_unavailable());
}

DeviceUsage Lifecycle::usage() {
  std::shared_ptr<Engine> engine;
  DeviceUsage earlier;
  {
    const LeafLock lock(mutex_);
    engine = engine_;
    earlier = before_resets_;
  }
  return engine ? earlier.followed_by(engine->usage()) : earlier;
}

}  // namespace fftlift
