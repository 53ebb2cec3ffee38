#pragma once

#include "resident/attached_arrays.h"

namespace fftlift::resident {

// One execute's dealings with the attached arrays that it touches.
// Each call needs the resident lock, which may be released between them.
class Transform {
 public:
  Transform(const Call& call, const AttachedArrays& arrays);

  // True if it reads and writes nothing but arrays on the same GPUs.
  [[nodiscard]] bool is_resident() const { return !parts_.empty(); }
  // Returns the GPUs used, or 0, with the input whole, if it must go through the host.
  int run_on_gpus();
  void wait_for_gpus() const;

  // Brings the host's arrays up to date, for FFTW to read them or to compare with.
  void fetch_input();
  void fetch_output();
  // The result is in the host's arrays, or is about to be.
  void written_on_host();
  // An execute cannot return an error, and must not leave numbers that look like a result.
  void lose_output();
  // The last call, with --verify. Until then, no other thread poisons these arrays.
  void poison_stale_copies();

 private:
  // A vector field is transformed one component at a time.
  struct Part {
    Call call;
    ResidentArray* in;
    ResidentArray* out;
  };

  [[nodiscard]] std::vector<Part> find_parts() const;
  [[nodiscard]] bool is_filled(const ResidentArray& output) const;
  static void run(const Part& part);

  const Call& call_;
  std::array<std::vector<AddressRange>, 2> spans_;
  Field read_;
  Field written_;
  Field touched_;  // both
  std::vector<Part> parts_;
};

}  // namespace fftlift::resident
