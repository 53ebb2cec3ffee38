#pragma once

#include "core/options.h"
#include "distributed/plan.h"

namespace fftlift::distributed {

// The ranks of one of the program's communicators, once all are known to run fftlift. MPI owns it,
// as an attribute. Each call is collective, and is made while FFTW's planner is in use.
class Team : public Resource {
 public:
  // Call it just before FFTW plans on `comm`. Null if a rank runs without fftlift, or ever has.
  // `fftws_code` is any address in libfftw3_mpi.
  static Team* of(Mpi& mpi, CommHandle comm, const void* fftws_code);

  explicit Team(std::unique_ptr<Communicator> ranks) : ranks_(std::move(ranks)) {}

  [[nodiscard]] Vote admit(bool is_candidate) {
    return vote(*ranks_, is_candidate ? Standing::ready : Standing::never);
  }
  [[nodiscard]] std::unique_ptr<DistributedPlan> make_plan(const Problem& problem,
                                                           const Options& options);

 private:
  std::unique_ptr<Communicator> ranks_;
  std::shared_ptr<const Membership> membership_;
};

}  // namespace fftlift::distributed
