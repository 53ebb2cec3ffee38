// The MPI plug-in, which is built once with each ABI's mpi.h. It links no MPI, as the libraries
// that share an ABI have different names: it gets the one that the program has loaded.
#include <mpi.h>

#include <array>
#include <type_traits>

#include "distributed/mpi.h"

namespace fftlift::distributed {
namespace {

template <class Comm = MPI_Comm>
Comm native(CommHandle handle) {
  if constexpr (std::is_pointer_v<Comm>) {
    return reinterpret_cast<Comm>(handle);
  } else {
    return static_cast<Comm>(handle);
  }
}

template <class Comm>
CommHandle handle_of(Comm comm) {
  if constexpr (std::is_pointer_v<Comm>) {
    return CommHandle{reinterpret_cast<std::uintptr_t>(comm)};
  } else {
    return static_cast<CommHandle>(comm);
  }
}

// Calls one of MPI's functions whose last argument is its result.
template <class Result = int>
Result ask(auto function, auto... arguments) {
  Result result{};
  function(arguments..., &result);
  return result;
}

int count_of(auto values) { return static_cast<int>(values.size()); }

thread_local MPI_Comm handed_over = MPI_COMM_NULL;

int duplicate_or_take(MPI_Comm comm, MPI_Comm* duplicate) {
  if (handed_over == MPI_COMM_NULL) return MPI_Comm_dup(comm, duplicate);
  *duplicate = std::exchange(handed_over, MPI_COMM_NULL);
  return MPI_SUCCESS;
}

class Duplicate final : public Communicator {
 public:
  explicit Duplicate(MPI_Comm original) : comm_(ask<MPI_Comm>(MPI_Comm_dup, original)) {
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    requests_.fill(MPI_REQUEST_NULL);
  }
  ~Duplicate() override {
    if (comm_ != MPI_COMM_NULL && ask(MPI_Finalized) == 0) MPI_Comm_free(&comm_);
  }

  [[nodiscard]] Index rank() const override { return rank_; }
  [[nodiscard]] Index size() const override { return size_; }
  std::unique_ptr<Communicator> duplicate() override { return std::make_unique<Duplicate>(comm_); }

  Index first_rank_on_node() override {
    auto* split = MPI_Comm_split_type;
    // NOLINTNEXTLINE(readability-qualified-auto): only Open MPI's is a pointer
    auto node = ask<MPI_Comm>(split, comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
    int first = rank_;
    MPI_Bcast(&first, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return first;
  }

  void minimum(std::span<Index> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count_of(values), MPI_INT64_T, MPI_MIN, comm_);
  }

  // MPI does not promise that an MPI_Allreduce rounds alike on every rank.
  void sum(std::span<long double> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count_of(values), MPI_LONG_DOUBLE, MPI_SUM, comm_);
    MPI_Bcast(values.data(), count_of(values), MPI_LONG_DOUBLE, 0, comm_);
  }

  void gather(std::span<const std::byte> own, std::byte* all) override {
    MPI_Allgather(own.data(), count_of(own), MPI_BYTE, all, count_of(own), MPI_BYTE, comm_);
  }

  void send(std::size_t slot, Index peer, std::span<const std::byte> message) override {
    MPI_Isend(message.data(), count_of(message), MPI_BYTE, static_cast<int>(peer), tag, comm_,
              &requests_[slot]);
  }

  void receive(std::size_t slot, Index peer, std::span<std::byte> message) override {
    MPI_Irecv(message.data(), count_of(message), MPI_BYTE, static_cast<int>(peer), tag, comm_,
              &requests_[slot]);
  }

  bool is_done(std::size_t slot) override {
    int is_done = 0;
    MPI_Test(&requests_[slot], &is_done, MPI_STATUS_IGNORE);
    return is_done != 0;
  }

  void cancel(std::size_t slot) override {
    if (requests_[slot] != MPI_REQUEST_NULL) MPI_Cancel(&requests_[slot]);
    while (!is_done(slot)) continue;
  }

  void* hand_over() override {
    handed_over = std::exchange(comm_, MPI_COMM_NULL);
    return reinterpret_cast<void*>(duplicate_or_take);
  }

 private:
  // Not one that FFTW uses, as it may be given this communicator.
  static constexpr int tag = 32749;

  MPI_Comm comm_;
  int rank_ = ask(MPI_Comm_rank, comm_);
  int size_ = ask(MPI_Comm_size, comm_);
  std::array<MPI_Request, slots> requests_{};
};

class LoadedMpi final : public Mpi {
 public:
  CommHandle from_fortran(int handle) override { return handle_of(MPI_Comm_f2c(handle)); }
  Index rank(CommHandle comm) override { return ask(MPI_Comm_rank, native(comm)); }
  Index size(CommHandle comm) override { return ask(MPI_Comm_size, native(comm)); }
  bool is_finalized() override { return ask(MPI_Finalized) != 0; }

  std::unique_ptr<Resource>& attachment(CommHandle comm) override {
    using Holder = std::unique_ptr<Resource>;
    static const int key = [] {
      const auto destroy = [](MPI_Comm, int, void* holder, void*) {
        delete static_cast<Holder*>(holder);
        return MPI_SUCCESS;
      };
      int made = 0;
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, destroy, &made, nullptr);
      return made;
    }();
    Holder* holder = nullptr;
    if (ask(MPI_Comm_get_attr, native(comm), key, static_cast<void*>(&holder)) == 0)
      MPI_Comm_set_attr(native(comm), key, holder = new Holder);
    return *holder;
  }

  std::unique_ptr<Communicator> duplicate(CommHandle comm) override {
    return std::make_unique<Duplicate>(native(comm));
  }

  CommHandle initialize() override {
    MPI_Init(nullptr, nullptr);
    return handle_of(MPI_COMM_WORLD);
  }
  void finalize() override { MPI_Finalize(); }
};

}  // namespace
}  // namespace fftlift::distributed

fftlift::distributed::Mpi* fftlift_open_mpi(int version) {
  using namespace fftlift::distributed;
  static auto* const mpi = new LoadedMpi;
  return version == mpi_version ? mpi : nullptr;
}
