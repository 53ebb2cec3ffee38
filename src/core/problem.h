// What a plan computes, whichever of FFTW's planners described it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/units.h"

namespace fftlift {

enum class Side : std::uint8_t { in, out };
inline constexpr std::array both_sides{Side::in, Side::out};

// Strides count real numbers, so that interleaved, split and real arrays share one unit.
struct Axis {
  Index length = 1;
  Index in = 0;
  Index out = 0;
  RealKind kind = RealKind::r2hc;  // of an r2r transform axis
  Index given = 0;  // if not 0, the input ends after this many elements, and zeros follow

  [[nodiscard]] Index& stride(Side side) { return side == Side::in ? in : out; }
  [[nodiscard]] Index stride(Side side) const { return side == Side::in ? in : out; }
  auto operator<=>(const Axis&) const = default;
};

enum class Placement : std::uint8_t {
  separate,
  in_place,     // input and output start at the same address
  overlapping,  // they share memory in some other way
};

// How fftw_mpi spreads a problem over a communicator.
struct Distribution {
  Index ranks = 1;
  bool transposed_in = false;
  bool transposed_out = false;
  Index in_block = 0;  // 0 is FFTW's default
  Index out_block = 0;
  bool only_transposes = false;

  auto operator<=>(const Distribution&) const = default;
};

// What NumPy and SciPy offer, and FFTW does not.
struct Extras {
  double scale = 1;         // of the result
  bool orthogonal = false;  // the ends of an r2r are weighted, as by SciPy's `orthogonalize`
  bool real_input = false;  // of a c2c
  bool conjugated = false;  // the complex side of an r2c or a c2r is

  auto operator<=>(const Extras&) const = default;
};

struct Problem {
  Kind kind = Kind::c2c;
  Precision precision = Precision::f64;
  Direction direction = Direction::forward;
  std::vector<Axis> axes{};  // r2c and c2r halve the last one
  std::vector<Axis> batch{};
  bool split_in = false;
  bool split_out = false;
  Placement placement = Placement::separate;
  bool keeps_input = false;  // a c2r that may not use its input as scratch space
  bool filtered = false;     // rows go forward, through a filter, and back
  // If given, the axes are the whole array's, in the program's order, and the batch is `howmany`.
  // The strides then mean nothing.
  std::optional<Distribution> distribution{};
  Extras extras{};

  [[nodiscard]] bool pads_input() const;
  [[nodiscard]] bool is_beyond_fftw() const { return extras != Extras{} || pads_input(); }
  [[nodiscard]] bool& is_split(Side side) { return side == Side::in ? split_in : split_out; }
  [[nodiscard]] bool is_split(Side side) const { return side == Side::in ? split_in : split_out; }
  auto operator<=>(const Problem&) const = default;
};

enum class Element : std::uint8_t { real, interleaved, split };

struct Extent {
  Index length = 1;
  Index stride = 0;

  bool operator==(const Extent&) const = default;
};

// How one side of a problem lies in memory: the batch axes, then the transform axes.
struct Layout {
  Precision precision = Precision::f64;
  Element element = Element::real;
  std::vector<Extent> extents{};

  [[nodiscard]] int planes() const { return element == Element::split ? 2 : 1; }
  // The real numbers that lie side by side in one element.
  [[nodiscard]] Index width() const { return element == Element::interleaved ? 2 : 1; }
  [[nodiscard]] std::vector<Index> shape() const;
  // The elements' own bytes, without gaps.
  [[nodiscard]] Bytes bytes() const;
  // From the lowest to the highest address of the plane whose first element is at `origin`.
  [[nodiscard]] AddressRange span(const std::byte* origin) const;
  // The span of an array yet to be allocated, as if its first element were at this address.
  static constexpr std::uintptr_t nominal_origin = std::uintptr_t{1} << 60U;
  [[nodiscard]] AddressRange reach() const { return span(AddressRange{nominal_origin}.data()); }
  // True if the strides alone show that no two elements share an address.
  [[nodiscard]] bool is_one_to_one() const;
};

// The first real part and the first imaginary part. Only split layouts read the second.
using Planes = std::array<std::byte*, 2>;

struct Arrays {
  Planes in{};
  Planes out{};

  [[nodiscard]] const Planes& on(Side side) const { return side == Side::in ? in : out; }
  bool operator==(const Arrays&) const = default;
};

// A problem with the arrays of one execute.
struct Call {
  Problem problem;
  Arrays arrays;
};

constexpr Index half_length(Index length) { return length / 2 + 1; }
constexpr bool halves_last_axis(Kind kind) { return kind == Kind::r2c || kind == Kind::c2r; }

Index product_of_lengths(const std::vector<Axis>& axes);
Layout layout_of(const Problem& problem, Side side);
// As that layout's width.
Index element_width(const Problem& problem, Side side);

// The weights of a filtered problem: one complex number for each bin of a row's spectrum.
Bytes filter_bytes(const Problem& rows);

// False for negative lengths, and for sizes or spans that would overflow.
bool has_sane_sizes(const Problem& problem);

// Drops axes that do nothing, then sorts and merges the rest, so that equal work compares equal.
Problem canonical(Problem problem);

// Gives `problem` the strides of dense row-major arrays, with padded rows if it is in place.
Problem with_dense_strides(Problem problem);

// Reads the placement from the arrays, and recognises interleaved data given as split arrays.
Call bind(Problem problem, Arrays arrays);

// The memory that each plane of one side spans.
std::vector<AddressRange> spans_of(const Call& call, Side side);

}  // namespace fftlift
