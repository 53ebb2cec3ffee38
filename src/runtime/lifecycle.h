// The engine's life inside someone else's process: its start, resets, and when it must be left
// alone.
#pragma once

#include <deque>

#include "engine/engine.h"
#include "process/exits.h"
#include "process/forks.h"

namespace fftlift {

// One for each process, which owns its engine. Any shielded thread may use it.
class Lifecycle {
 public:
  enum class Need : std::uint8_t {
    optional,  // FFTW could do the work
    for_data,  // it is on the GPUs already
  };

  // While one lives, the engine stays usable: the exit waits, and so does a fork that begins later.
  // Make it on a large stack.
  class Access {
   public:
    // Starts the engine if need be. If there is none to be had, says why, once.
    explicit Access(Lifecycle& lifecycle, Need need = Need::optional);
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

    explicit operator bool() const { return engine_ != nullptr; }
    Engine* operator->() const { return engine_.get(); }
    [[nodiscard]] const std::shared_ptr<Engine>& engine() const { return engine_; }
    [[nodiscard]] std::string why_refused() const;

   private:
    // Null if there is no obstacle, or only the lifecycle's own.
    const char* open(Need need);

    Lifecycle& lifecycle_;
    ExitDelay exit_delay_;
    std::optional<ForkDelay> fork_delay_;
    std::shared_ptr<Engine> engine_;
    std::optional<ContextGuard> context_;
    const char* obstacle_;
  };

  // `parent` is that of the process that this one was forked from, if it had one.
  Lifecycle(const Options& options, std::shared_ptr<ArrayRegistry> registry,
            std::function<Profile()> profile, const Lifecycle* parent);

  // True once that is certain, and has been said.
  [[nodiscard]] bool has_given_up() const { return state_ == State::unavailable && has_said_why_; }
  [[nodiscard]] std::string why_unavailable() const;
  [[nodiscard]] DeviceUsage usage() EXCLUDES(level::leaf);

  // Starts CUDA if need be, and makes the problem's cuFFT plans, all on a helper thread. The first
  // of a shape on a machine can take cuFFT 0.2 s.
  void prepare_in_background(const Problem& problem) EXCLUDES(level::leaf);
  // A child cannot use CUDA that its parent has started. It is kept from it from the first call at
  // which that could have been, so that its routes do not depend on when it was.
  void keep_from_children() { is_kept_from_children_ = true; }
  void give_up(const std::string& why);
  void say_why();

  // Unpins the program's arrays: all, or only if it has come to use CUDA itself.
  void unpin(bool only_for_programs_cuda) EXCLUDES(level::leaf);

 private:
  enum class State : std::uint8_t { idle, starting, running, unavailable };

  // Does nothing if another thread has begun it.
  void begin_start();
  void prepare_all() EXCLUDES(level::leaf);
  Problem next_to_prepare() EXCLUDES(level::leaf);
  void start();
  void start_and_wait();
  [[nodiscard]] std::shared_ptr<Engine> running_engine() EXCLUDES(level::leaf);
  void replace(const std::shared_ptr<Engine>& reset) EXCLUDES(level::leaf);

  const Options& options_;
  std::shared_ptr<ArrayRegistry> registry_;
  std::function<Profile()> profile_;
  std::atomic<State> state_{State::idle};
  std::atomic<bool> is_kept_from_children_{false};
  std::atomic<bool> has_said_why_{false};
  std::atomic<bool> has_waited_in_vain_{false};
  std::atomic<const std::string*> why_{nullptr};
  LeafMutex mutex_;
  std::shared_ptr<Engine> engine_ GUARDED_BY(mutex_);
  std::deque<Problem> to_prepare_ GUARDED_BY(mutex_);  // a helper is at work unless it is empty
  DeviceUsage before_resets_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
