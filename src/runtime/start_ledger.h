// When starting CUDA has become worth its cost. Only modelled times enter, so runs repeat exactly.
#pragma once

#include "core/units.h"

namespace fftlift {

class StartLedger {
 public:
  enum class Advice : std::uint8_t { stay, stay_and_start, lift };

  // For an execute that takes `fftw_time`, of which a running GPU would save `gain`.
  Advice advise(Seconds fftw_time, Seconds gain, Seconds start_cost) {
    // Leaving CUDA at exit takes time too.
    const Seconds still_to_wait = has_started_ ? start_cost - since_start_ : start_cost * 1.5;
    if (is_paid_ || gain >= still_to_wait) {
      settle();
      return Advice::lift;
    }
    // Only earlier executes count: a program may well end after its first.
    const bool starts = !has_started_ && forgone_ >= start_cost / 2;
    has_started_ = has_started_ || starts;
    forgone_ += gain;
    if (has_started_) since_start_ += fftw_time;
    return starts ? Advice::stay_and_start : Advice::stay;
  }

  void settle() { is_paid_ = true; }
  [[nodiscard]] bool is_paid() const { return is_paid_; }

 private:
  Seconds forgone_{};
  Seconds since_start_{};
  bool has_started_ = false;
  bool is_paid_ = false;
};

}  // namespace fftlift
