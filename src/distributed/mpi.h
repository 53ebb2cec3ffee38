// What an MPI plug-in must offer. Each call is made on the program's own thread, within one of its
// calls of FFTW. An error of MPI's ends the job.
#pragma once

#include <memory>
#include <span>

#include "core/units.h"
#include "device/backend.h"

namespace fftlift::distributed {

// An MPI_Comm of the program's, which is a pointer or an int.
enum class CommHandle : std::uintptr_t {};

// Owns a duplicate, which only fftlift uses. It may be destroyed after MPI_Finalize.
class Communicator : public Resource {
 public:
  // Each stands for one message in flight.
  static constexpr std::size_t slots = 8;

  [[nodiscard]] virtual Index rank() const = 0;
  [[nodiscard]] virtual Index size() const = 0;

  // These are collective.
  [[nodiscard]] virtual std::unique_ptr<Communicator> duplicate() = 0;
  [[nodiscard]] virtual Index first_rank_on_node() = 0;
  virtual void minimum(std::span<Index> values) = 0;
  virtual void sum(std::span<long double> values) = 0;
  virtual void gather(std::span<const std::byte> own, std::byte* all) = 0;

  virtual void send(std::size_t slot, Index peer, std::span<const std::byte> message) = 0;
  virtual void receive(std::size_t slot, Index peer, std::span<std::byte> message) = 0;
  [[nodiscard]] virtual bool is_done(std::size_t slot) = 0;
  // Of a receive.
  virtual void cancel(std::size_t slot) = 0;

  // Gives the duplicate away, and returns a stand-in for MPI_Comm_dup that yields it once.
  [[nodiscard]] virtual void* hand_over() = 0;
};

class Mpi : public Resource {
 public:
  [[nodiscard]] virtual CommHandle from_fortran(int handle) = 0;
  [[nodiscard]] virtual Index rank(CommHandle comm) = 0;
  [[nodiscard]] virtual Index size(CommHandle comm) = 0;
  [[nodiscard]] virtual bool is_finalized() = 0;
  // A place for one object, which is destroyed when the program frees the communicator.
  [[nodiscard]] virtual std::unique_ptr<Resource>& attachment(CommHandle comm) = 0;
  [[nodiscard]] virtual std::unique_ptr<Communicator> duplicate(CommHandle comm) = 0;

  // For `fftlift bench`, which is itself the MPI program.
  [[nodiscard]] virtual CommHandle initialize() = 0;
  virtual void finalize() = 0;
};

// Changes whenever the classes above do.
inline constexpr int mpi_version = 1;

}  // namespace fftlift::distributed

// The plug-in's one export. It lives as long as the process. Null if it was built for another
// version.
extern "C" fftlift::distributed::Mpi* fftlift_open_mpi(int version);
