// Moves slabs between two passes: by copies within a node, and through MPI between nodes.
#pragma once

#include <exception>

#include "core/function_ref.h"
#include "distributed/mpi.h"
#include "planner/group_work.h"
#include "transfer/staging_pool.h"

namespace fftlift::distributed {

// Keeps the first failure, and skips all later work. A rank whose device has failed must still
// make each of MPI's calls, or the others would wait for ever.
class FirstFailure {
 public:
  void attempt(FunctionRef<void()> work) noexcept {
    try {
      if (!error_) work();
    } catch (...) {
      error_ = std::current_exception();
    }
  }
  [[nodiscard]] const std::exception_ptr& error() const { return error_; }
  void clear() { error_ = nullptr; }

 private:
  std::exception_ptr error_;
};

// The blocks that let all of a communicator's slots be used. One is enough.
inline constexpr Index message_blocks = largest_message * Communicator::slots / staging_block_size;

struct ExchangeMemory {
  FunctionRef<const std::byte*(Index group)> from;  // of any group of this node
  const std::byte* own_from;
  std::byte* to;
  std::span<const StagingPool::Lease> staging;
  // For copies within the node, up from the slots and down to them. Null for host memory.
  Stream* within = nullptr;
  Stream* up = nullptr;
  Stream* down = nullptr;
};

// All messages have been passed when it returns, but `within` may still be at work.
void run_exchange(const Exchange& exchange, const ExchangeMemory& memory, Communicator& ranks,
                  FirstFailure& failure);

}  // namespace fftlift::distributed
