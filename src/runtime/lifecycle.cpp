#include "runtime/lifecycle.h"

#include <cstdlib>

namespace fftlift {
namespace {

// The starter needs the loader's lock, which a thread in a library's constructor holds.
constexpr std::chrono::seconds longest_start{30};
constexpr int most_exit_handlers = 64;

// The driver forks helpers from inside our own calls.
thread_local bool is_inside = false;

// Thread-local destructors run before any exit handler, also those that a start under way adds.
struct StarterWatch {
  std::shared_ptr<std::atomic<bool>> done;
  pid_t process = 0;

  StarterWatch() = default;
  StarterWatch(const StarterWatch&) = delete;
  StarterWatch& operator=(const StarterWatch&) = delete;
  ~StarterWatch() {
    const Stopwatch waited;
    if (process == getpid()) wait_until([&] { return *done || waited.elapsed() > longest_start; });
  }
};

}  // namespace

Lifecycle::Access::Access(Lifecycle& lifecycle) : lifecycle_(lifecycle) {
  while (lifecycle.state_ != State::unavailable) {
    inside_ = std::shared_lock(lifecycle.gate_);
    is_inside = true;
    engine_ = lifecycle.start();
    if (!engine_ || !engine_->backend().was_reset()) break;
    inside_.unlock();
    lifecycle.replace(std::exchange(engine_, nullptr));
  }
  if (engine_) context_.emplace(engine_->backend());
}

Lifecycle::Access::~Access() {
  is_inside = false;
  if (lifecycle_.state_ == State::unavailable) lifecycle_.say_why();
}

std::shared_ptr<Engine> Lifecycle::start() {
  if (state_ == State::idle) {
    std::unique_lock lock(starting_, std::defer_lock);
    if (!lock.try_lock_until(std::chrono::system_clock::now() + longest_start)) return nullptr;
    try {
      if (state_ == State::idle) {
        renew_exit_handler();
        engine_ = std::make_shared<Engine>(options_, profile_());
        renew_exit_handler();
        state_ = State::running;
      }
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }
  return state_ == State::running ? engine_ : nullptr;
}

void Lifecycle::replace(const std::shared_ptr<Engine>& reset) {
  const std::lock_guard alone(gate_);
  if (engine_ != reset || state_ != State::running) return;
  // Resident arrays may keep it alive, but it must let go of the program's memory now.
  const ContextGuard context(reset->backend());
  reset->stop();
  reset->pins().forget_all();
  before_resets_ = before_resets_.followed_by(reset->usage());
  engine_.reset();
  state_ = State::idle;
}

void Lifecycle::start_in_background(const Problem& first) {
  thread_local StarterWatch watch;
  const auto done = std::make_shared<std::atomic<bool>>(false);
  renew_exit_handler();
  start_thread("fftlift-start", [this, first, done] {
    try {
      if (const Access engine(*this); engine) engine->warm_up(first);
      renew_exit_handler();
    } catch (const std::exception& error) {
      log(LogLevel::info, error.what());  // the first execute will meet it too, and recover
    }
    *done = true;
  }).detach();
  watch.done = done;
  watch.process = getpid();
}

void Lifecycle::give_up(const std::string& why) {
  auto text = std::make_unique<const std::string>(why);
  if (const std::string* none = nullptr; why_.compare_exchange_strong(none, text.get())) {
    static_cast<void>(text.release());
  }
  state_ = State::unavailable;
}

std::string Lifecycle::why_unavailable() {
  const std::string* why = why_;
  return why == nullptr ? "" : *why;
}

void Lifecycle::say_why() {
  if (!has_said_why_.exchange(true)) log(LogLevel::warn, "staying on FFTW: " + why_unavailable());
}

DeviceUsage Lifecycle::usage() {
  const std::shared_lock inside(gate_);
  const bool has_engine = state_ != State::idle && engine_ && !forked_;
  return has_engine ? before_resets_.followed_by(engine_->usage()) : before_resets_;
}

void Lifecycle::renew_exit_handler() {
  if (exit_handlers_++ >= most_exit_handlers) return;
  static Lifecycle* const only = this;
  static_cast<void>(std::atexit([] { only->close(); }));
}

// Executes in other threads finish, and later ones, such as in static destructors, go to FFTW.
void Lifecycle::close() {
  if (is_inside) return;
  const std::lock_guard alone(gate_);
  has_said_why_ = true;
  state_ = State::unavailable;
  if (engine_ && !forked_) engine_->stop();
}

void Lifecycle::before_fork() {
  if (is_inside) return;
  gate_.lock();
  paused_ = engine_ && !forked_;
  if (!paused_) return;
  const ContextGuard context(engine_->backend());
  is_inside = true;
  engine_->pause();
  is_inside = false;
}

void Lifecycle::after_fork(bool in_child) {
  if (is_inside) return;
  if (!in_child) {
    if (paused_) engine_->resume();
    return gate_.unlock();
  }
  std::construct_at(&gate_);
  if (!engine_) return;
  // Its threads are gone, so the engine can never be used or destroyed.
  forked_ = true;
  if (state_ == State::running) give_up("a child forked after CUDA has started cannot use it");
}

}  // namespace fftlift
