// How all ranks come to the same decision.
#pragma once

#include "distributed/mpi.h"

namespace fftlift::distributed {

// Whether a rank can run a plan on a GPU, from the worst answer to the best.
enum class Standing : std::uint8_t {
  never,
  not_now,
  lacks_memory,
  cannot_share,
  needs_setup,
  ready
};

struct Vote {
  Standing standing;  // the worst of any rank
  Index rank;         // the first that has it

  [[nodiscard]] bool is_ready() const { return standing == Standing::ready; }
  // For the other ranks' reports.
  [[nodiscard]] std::string reason() const {
    return "rank " + std::to_string(rank) +
           (standing == Standing::never ? " leaves it on FFTW" : " is not ready for the GPU");
  }
};

// It is also a barrier.
inline Vote vote(Communicator& ranks, Standing own) {
  Index least = std::to_underlying(own) * ranks.size() + ranks.rank();
  ranks.minimum({&least, 1});
  return {static_cast<Standing>(least / ranks.size()), least % ranks.size()};
}

// Every rank's value, in their order.
template <class Value>
std::vector<Value> gather(Communicator& ranks, const Value& own) {
  static_assert(std::has_unique_object_representations_v<Value>);
  std::vector<Value> all(static_cast<std::size_t>(ranks.size()));
  ranks.gather(std::as_bytes(std::span(&own, 1)), reinterpret_cast<std::byte*>(all.data()));
  return all;
}

}  // namespace fftlift::distributed
