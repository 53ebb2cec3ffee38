#pragma once

#include <fftlift/fftlift.h>

#include <stdexcept>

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

}  // namespace fftlift::resident
