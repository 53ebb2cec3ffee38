// Checks one GPU transform against the real FFTW, from the same input.
#pragma once

#include <span>

#include "core/box.h"
#include "core/function_ref.h"
#include "core/report.h"

namespace fftlift {

// Owns a copy of one side's elements.
class Snapshot {
 public:
  // The first `batch_rank` extents count the members.
  Snapshot(const Planes& planes, Layout layout, std::size_t batch_rank);

  void retake();
  void restore() const;
  // Visits each real and imaginary part of one member of the batch.
  void for_each_part(Index member, FunctionRef<void(Index offset)> visit) const;
  [[nodiscard]] long double at(Index offset) const;

 private:
  Planes planes_;
  Layout layout_;
  std::size_t batch_rank_;
  Packing packing_;
  std::vector<std::byte> image_;
};

// Owns three snapshots, for one execute on one thread. The problem must outlive it.
class Verifier {
 public:
  // Before the GPU runs. It takes all the memory that the check needs.
  explicit Verifier(const Call& call)
      : Verifier(call.problem, call.arrays,
                 {layout_of(call.problem, Side::in), layout_of(call.problem, Side::out)}) {}
  // Of a distributed problem, these are this rank's slabs.
  Verifier(const Problem& problem, const Arrays& arrays, const std::array<Layout, 2>& layouts);

  // Adds the other ranks' sums to these.
  using Combine = FunctionRef<void(std::span<long double> sums)>;

  // After it has. Leaves the GPU's result in the arrays if it is right, and FFTW's if not.
  Verification check(
      FunctionRef<void()> run_fftw, Seconds gpu_time,
      Combine combine = [](std::span<long double> /*alone*/) {});

 private:
  [[nodiscard]] double error_of(Index member, Combine combine) const;

  const Problem& problem_;
  Snapshot input_;
  Snapshot lifted_;
  Snapshot reference_;
};

}  // namespace fftlift
