// Turns any transform of any layout into dense FFTs with steps before and after them.
#pragma once

#include <functional>
#include <span>

#include "planner/kernel_list.h"

namespace fftlift {

// Follows an array through the buffers. Axes keep their numbers, whatever their order in memory.
class KernelListBuilder {
 public:
  using Axes = std::vector<std::size_t>;

  struct Start {
    Precision precision = Precision::f64;
    std::vector<Index> shape;
    Buffer buffer = Buffer::first;
    View view;
    Index reals = 0;  // that the buffer must hold
    // A tile at the edge runs the FFTs of a whole one, which saves making more cuFFT plans.
    Index members = 1;
    Index whole_members = 1;
    bool may_overwrite_source = false;
    // False if what lies between the real rows of the source or the target is other data.
    bool has_padding = true;
  };

  explicit KernelListBuilder(Start start);

  // `target` is where the result is wanted, which decides a few orders and pitches on the way.
  void transform(const Problem& problem, const View& target);
  void twiddle(std::size_t axis, std::size_t phase_axis, Index period, Direction direction);

  // Leaves the result as `target`, of `reals`, in whichever scratch buffer is the less work.
  Buffer finish_in_scratch(const View& target, Index reals);
  // After that.
  void scale(Index reals, double factor);
  // Leaves the result in Buffer::target, which may be the same memory as Buffer::source.
  void finish_in_target(const View& target, bool is_source);

  [[nodiscard]] KernelList take() { return std::move(list_); }

 private:
  void pad_input(const Problem& problem);
  void conjugate();
  void complex_fft(Axes axes, Direction direction);
  void real_to_complex(const Axes& axes);
  void complex_to_real(const Axes& axes, Index length, bool padded);
  void real_to_real(std::size_t axis, RealKind kind, bool orthogonal);
  void filter_rows(std::size_t axis, bool real);

  void run_fft(FftShape shape, const Axes& order, Direction direction, Buffer to);
  void add_step(const Step& step, std::size_t axis, Index length, const Axes& order, bool complex,
                std::optional<std::size_t> phase_axis = {});
  void arrange(const Axes& order, bool complex);
  void copy_to(Buffer buffer, const View& view);
  // From here the last kernel's result cannot be sent elsewhere.
  void seal();

  [[nodiscard]] Axes order_ending_with(const Axes& inner) const;
  [[nodiscard]] View dense(const Axes& order, bool complex, bool padded = false) const;
  [[nodiscard]] bool lies_as(const View& view) const;
  [[nodiscard]] bool is_dense(const Axes& order, bool complex, bool padded = false) const;
  [[nodiscard]] FftShape shape_of(Kind kind, const Axes& axes) const;
  [[nodiscard]] bool in_scratch() const { return buffer_ <= Buffer::second; }
  [[nodiscard]] Buffer spare() const;
  void reserve(Buffer buffer, Index reals);

  Start start_;
  std::vector<Index> shape_;
  Buffer buffer_;
  View view_;
  KernelList list_;
  // What the last kernel can be made to write in place of `view_`, which saves a last copy.
  std::function<Step(const View&)> remake_last_step_;
  bool ends_with_fft_ = false;
  std::array<Bytes, 2> scratch_without_last_result_{};
};

}  // namespace fftlift
