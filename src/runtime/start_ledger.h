// When starting CUDA has become worth its cost. Only modelled times enter, so runs repeat exactly.
#pragma once

#include "core/units.h"

namespace fftlift {

class StartLedger {
 public:
  enum class Advice : std::uint8_t { stay, stay_and_start, lift };

  // For an execute that takes `fftw_time`, of which a running GPU would save `gain`.
  Advice advise(Seconds fftw_time, Seconds gain, Seconds start_cost) {
    // Only earlier executes count: a program may well end after its first.
    const bool starts = !has_started_ && forgone_ >= start_cost / 2;
    has_started_ = has_started_ || starts;
    if (is_paid_ || gain >= (has_started_ ? start_cost - since_start_ : start_cost * with_exit)) {
      settle();
      return Advice::lift;
    }
    forgone_ += gain;
    if (has_started_) since_start_ += fftw_time;
    return starts ? Advice::stay_and_start : Advice::stay;
  }

  // At planning. True, once, if the plan's first execute alone will pay for the start.
  bool starts_early(Seconds gain, Seconds start_cost) {
    if (is_paid_ || has_started_ || gain < start_cost * with_exit) return false;
    return has_started_ = true;
  }

  void settle() { is_paid_ = true; }
  [[nodiscard]] bool is_paid() const { return is_paid_; }

 private:
  // Leaving CUDA at exit takes time too.
  static constexpr double with_exit = 1.25;

  Seconds forgone_{};
  Seconds since_start_{};
  bool has_started_ = false;
  bool is_paid_ = false;
};

}  // namespace fftlift
