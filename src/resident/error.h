#pragma once

#include <fftlift/fftlift.h>

#include <stdexcept>

#include "device/backend.h"

namespace fftlift::resident {

// What a function of fftlift.h reports.
class Failure : public std::runtime_error {
 public:
  Failure(fftlift_status status, const std::string& message)
      : runtime_error(message), status_(status) {}
  [[nodiscard]] fftlift_status status() const { return status_; }

 private:
  fftlift_status status_;
};

inline void require(bool holds, const char* message) {
  if (!holds) throw Failure(FFTLIFT_BAD_ARGUMENT, message);
}

// In the handler of an error that has spoilt an array. The loss of the device itself passes as it
// is.
[[noreturn]] inline void rethrow_as_loss(const std::exception& error) {
  if (is_device_lost(error)) throw;
  throw Failure(FFTLIFT_LOST,
                std::string("the array was partly overwritten when this failed: ") + error.what());
}

}  // namespace fftlift::resident
