#include "cli/test_arrays.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <thread>

#include "core/box.h"
#include "system/host.h"

namespace fftlift::cli {
namespace {

constexpr Bytes piece = 256_KiB;

// Calls `work(first, bytes)` for each piece, on all cores.
template <class Work>
void for_each_piece(Bytes total, Work work) {
  static const int cores = usable_cores();
  const Index threads = std::clamp<Index>(total / 4_MiB, 1, cores);
  const auto share = [&](Index thread) {
    const Index pieces = divide_up(total.count, piece.count);
    for (Index i = pieces * thread / threads; i < pieces * (thread + 1) / threads; ++i) {
      work(piece * i, std::min(piece, total - piece * i));
    }
  };
  std::vector<std::jthread> others;
  for (Index thread = 1; thread < threads; ++thread) others.emplace_back(share, thread);
  share(0);
}

double random_number(std::uint64_t index) {
  index *= 0x9e3779b97f4a7c15;
  index = (index ^ (index >> 32U)) * 0xd6e8feb86659fd93;
  return static_cast<double>(static_cast<std::int32_t>(index >> 32U)) * 0x1p-31;
}

}  // namespace

TestArrays::TestArrays(const Problem& problem, bool aligned) : problem_(problem) {
  const Layout in = layout_of(problem, Side::in);
  const Layout out = layout_of(problem, Side::out);
  // One block holds both planes, as FFTW wants new arrays to be as far apart as the planned ones.
  const auto allocate = [&](AddressRange span, int planes) -> Planes {
    const Bytes plane = round_up(span.bytes(), {64});
    const Bytes bytes = plane * planes;
    auto* memory = static_cast<std::byte*>(aligned ? std::aligned_alloc(64, bytes.size())
                                                   : std::malloc(bytes.size()));
    if (memory == nullptr) throw std::bad_alloc();
    blocks_.push_back({std::unique_ptr<std::byte, Free>(memory), bytes});
    std::byte* first = memory + (Layout::nominal_origin - span.begin);
    return {first, first + plane * (planes - 1)};
  };
  if (problem.placement == Placement::in_place) {
    arrays_.in = arrays_.out =
        allocate(in.reach().joined(out.reach()), std::max(in.planes(), out.planes()));
  } else {
    arrays_ = {allocate(in.reach(), in.planes()), allocate(out.reach(), out.planes())};
  }
  fill();
}

void TestArrays::fill() {
  for (Index seed = 0; const Block& block : blocks_) {
    seed += Index{1} << 44U;
    with_real_type(problem_.precision, [&]<class Real>(Real /*type*/) {
      auto* numbers = reinterpret_cast<Real*>(block.memory.get());
      const Bytes real = real_size(problem_.precision);
      for_each_piece(block.bytes, [&](Bytes first, Bytes bytes) {
        for (Index i = first / real, end = (first + bytes) / real; i < end; ++i) {
          numbers[i] = static_cast<Real>(random_number(static_cast<std::uint64_t>(seed + i)));
        }
      });
    });
  }
}

double TestArrays::error_against(const TestArrays& reference) const {
  const Layout layout = layout_of(problem_, Side::out);
  const HostBox box = pack(layout).box;
  std::mutex mutex;
  double difference = 0;
  double scale = 0;
  for (std::size_t plane = 0; std::cmp_less(plane, layout.planes()); ++plane) {
    with_real_type(problem_.precision, [&]<class Real>(Real /*type*/) {
      for_each_piece(box.bytes(), [&](Bytes first, Bytes bytes) {
        thread_local std::vector<Real> got(piece.size() / sizeof(Real));
        thread_local std::vector<Real> wanted(got.size());
        gather(box, arrays_.out[plane], first, bytes, reinterpret_cast<std::byte*>(got.data()));
        gather(box, reference.arrays_.out[plane], first, bytes,
               reinterpret_cast<std::byte*>(wanted.data()));
        std::array<double, 2> sums{};
        for (std::size_t i = 0; i < bytes.size() / sizeof(Real); ++i) {
          sums[0] += std::pow(double{got[i]} - wanted[i], 2);
          sums[1] += std::pow(double{wanted[i]}, 2);
        }
        const std::scoped_lock lock(mutex);
        difference += sums[0];
        scale += sums[1];
      });
    });
  }
  return std::sqrt(difference / scale);
}

}  // namespace fftlift::cli
