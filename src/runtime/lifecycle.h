// The engine's life inside someone else's process: its start, resets, forks and the exit.
#pragma once

#include <shared_mutex>

#include "engine/engine.h"

namespace fftlift {

class Lifecycle {
 public:
  // While one lives, the engine stays usable: forks and the exit wait, and signals are held back.
  class Access {
   public:
    // Starts the engine if need be. If there is none to be had, says why, once.
    explicit Access(Lifecycle& lifecycle);
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

    explicit operator bool() const { return engine_ != nullptr; }
    Engine* operator->() const { return engine_.get(); }
    [[nodiscard]] const std::shared_ptr<Engine>& engine() const { return engine_; }

   private:
    Lifecycle& lifecycle_;
    Undisturbed undisturbed_;
    std::shared_lock<Gate> inside_;
    std::shared_ptr<Engine> engine_;
    std::optional<ContextGuard> context_;
  };

  Lifecycle(const Options& options, std::function<Profile()> profile)
      : options_(options), profile_(std::move(profile)) {}

  // True once that is certain, and has been said.
  [[nodiscard]] bool has_given_up() const { return state_ == State::unavailable && has_said_why_; }
  [[nodiscard]] std::string why_unavailable();
  [[nodiscard]] DeviceUsage usage();

  // Also makes the plans for `first`.
  void start_in_background(const Problem& first);
  void give_up(const std::string& why);
  void say_why();
  // cuFFT registers exit handlers as it loads kernels, and ours must run before them all.
  void renew_exit_handler();

  void before_fork();
  void after_fork(bool in_child);

 private:
  enum class State : std::uint8_t { idle, running, unavailable };

  std::shared_ptr<Engine> start();
  void replace(const std::shared_ptr<Engine>& reset);
  void close();

  const Options& options_;
  std::function<Profile()> profile_;
  std::atomic<State> state_{State::idle};
  std::atomic<bool> has_said_why_{false};
  std::atomic<int> exit_handlers_{0};
  Gate gate_;
  std::timed_mutex starting_;
  std::shared_ptr<Engine> engine_;  // changes only while nobody can be using it
  std::atomic<const std::string*> why_{nullptr};
  DeviceUsage before_resets_;
  bool paused_ = false;
  bool forked_ = false;
};

}  // namespace fftlift
