// How a problem runs on GPUs: passes over its arrays, each pass cut into tiles.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/box.h"
#include "core/fft_shape.h"
#include "core/report.h"

namespace fftlift {

enum class ArrayRole : std::uint8_t { input, output, scratch };

// The factors between the two halves of the four-step method.
struct Twiddle {
  std::size_t batch_axis = 0;
  Index period = 1;
};

struct Tiling {
  std::vector<Index> tile{};  // a length for each batch axis
  int gpus = 1;
  int lanes = 1;         // tiles in flight on each GPU
  bool sharded = false;  // each tile is one transform over all the GPUs
  Bytes memory{};        // expected on each GPU
};

// One GPU's share of a pass whose arrays are on the GPUs.
struct ShardWork {
  Problem problem;  // its strides are not read
  View from;
  View to;
};

struct OnDevice {
  Order order = Order::natural;                    // that the arrays are put in before the pass
  std::vector<std::optional<ShardWork>> shards{};  // nothing for a GPU that has no share
  bool is_one_array = false;
  bool has_padding = false;   // the gaps between the real rows of an r2c or c2r may be overwritten
  bool fills_output = false;  // so that its old contents need not be put in order
};

struct Pass {
  Problem problem;
  ArrayRole from = ArrayRole::input;
  ArrayRole to = ArrayRole::output;
  std::optional<Twiddle> twiddle{};
  // Host work between a real row's spectrum and that of the same numbers taken as complex pairs.
  bool folds = false;
  Tiling tiling{};
  std::optional<OnDevice> on_device{};  // else the arrays are in host memory

  [[nodiscard]] Index tile_count() const;
  // The lengths of one tile, and its first position, on each batch axis. The last axis is fastest.
  [[nodiscard]] std::vector<Index> tile_origin(Index tile) const;
  [[nodiscard]] Problem tile_problem(const std::vector<Index>& lengths) const;
};

struct Schedule {
  Route route = Route::fftw;
  std::string reason{};
  std::vector<Pass> passes{};
  Bytes host_scratch{};
};

struct Limits {
  int gpus = 1;
  Bytes gpu_memory{};  // on each
  bool may_shard = true;

  auto operator<=>(const Limits&) const = default;
};

// Why no GPU can run `problem` whatever its memory, or null.
const char* why_unsupported(const Problem& problem);

// The same axes, but with the layout of one side on both.
Problem in_place_on(Problem problem, Side side);
// The transform along the axes from `first` up to `end`. The others become batch axes.
Problem along_axes(Problem whole, Index first, Index end);

// Uses all of the GPUs where the shape allows. The route is FFTW if nothing fits.
Schedule make_schedule(const Problem& problem, const Limits& limits);

}  // namespace fftlift
