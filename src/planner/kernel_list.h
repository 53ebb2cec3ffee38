// Device work between named buffers.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "core/box.h"
#include "core/fft_shape.h"
#include "core/step.h"

namespace fftlift {

// The first two are scratch space. The others are arrays that stay on the device.
enum class Buffer : std::uint8_t { first, second, source, target, filter };
inline constexpr std::size_t buffer_count = 5;

struct Location {
  Buffer buffer = Buffer::first;
  Index offset = 0;  // in real numbers
};

struct FftCall {
  FftShape shape;
  Direction direction = Direction::forward;
};

// Multiplies each of these dense complex rows by Buffer::filter.
struct Filter {
  Index rows = 1;
  Index columns = 1;
};

// Multiplies this many real numbers, in place.
struct Scaling {
  Index reals = 0;
  double factor = 1;
};

struct Kernel {
  std::variant<Step, FftCall, Filter, Scaling> work;
  Location from;
  Location to;
};

struct KernelList {
  std::vector<Kernel> kernels{};
  std::array<Bytes, 2> scratch{};
};

// A step along one axis of an array of `shape`, whose other axes become its lines. The phase
// counts along `phase_axis`.
Step make_step(Step step, std::size_t axis, const std::vector<Index>& shape, const View& from,
               const View& to, std::optional<std::size_t> phase_axis = {});

// Makes the DC and Nyquist planes of a c2r's input Hermitian: `extract` copies a shard's part of
// them to a spare buffer, and `symmetrize` writes it back once all parts are there.
struct PlaneRepair {
  Step extract;
  Step symmetrize;
  Index data_offset = 0;  // of the first plane in the shard
  Slice part;             // of the spare buffer, in real numbers
  Index reals = 0;        // of the spare buffer
};

// Nothing if this shard of the shuffled input holds neither plane.
std::optional<PlaneRepair> plane_repair(const FftShape& shape, Index shards = 1, Index shard = 0);

Index largest_prime_factor(Index n);
Index expected_kernels(const FftShape& shape);
// What cuFFT is expected to ask for. The engine copes if it asks for more.
Bytes expected_work_size(const FftShape& shape);
Bytes expected_work_size(const KernelList& list);

}  // namespace fftlift
