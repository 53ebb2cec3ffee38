#include "engine/kernel_launcher.h"

#include "planner/tile_kernels.h"

namespace fftlift {

Pointwise weighting(Precision precision, Filter filter, std::byte* rows, const std::byte* weights) {
  const Triple shape{1, filter.rows, filter.columns};
  const Operand data(rows, true, {0, 2 * filter.columns, 2}, shape);
  const Operand repeated(const_cast<std::byte*>(weights), true, {0, 0, 2}, shape);
  return Pointwise(precision, shape).add({Formula::product, data, data, repeated});
}

Bytes KernelLauncher::prepare(const KernelList& list) {
  Bytes work;
  for (const Kernel& kernel : list.kernels) {
    if (const auto* call = std::get_if<FftCall>(&kernel.work)) {
      auto& fft = ffts_[call->shape];
      if (!fft) fft = gpu_->fft(call->shape);
      work = std::max(work, fft->work_size());
    }
  }
  return round_up(work, device_alignment);
}

void KernelLauncher::enqueue(const KernelList& list, Precision precision, const Bindings& bindings,
                             Stream& stream) const {
  for (const Kernel& kernel : list.kernels) {
    std::byte* from = bindings.address(kernel.from, precision);
    std::byte* to = bindings.address(kernel.to, precision);
    if (const auto* call = std::get_if<FftCall>(&kernel.work)) {
      stream.run(*ffts_.at(call->shape), call->direction, from, to, bindings.work);
    } else if (const auto* filter = std::get_if<Filter>(&kernel.work)) {
      stream.run(weighting(precision, *filter, to, bindings.address({Buffer::filter}, precision)));
    } else if (const auto* scaling = std::get_if<Scaling>(&kernel.work)) {
      const Operand data = Operand::row(to, false, scaling->reals);
      stream.run(Pointwise(precision, {1, 1, scaling->reals})
                     .add({.z = data, .x = data, .a = {scaling->factor}}));
    } else {
      Step step = std::get<Step>(kernel.work);
      if (step.operation == Operation::twiddle) step.first_phase = bindings.first_phase;
      stream.run(step, from, to);
    }
  }
}

}  // namespace fftlift
