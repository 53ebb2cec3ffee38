#include "engine/program_runner.h"

#include "planner/tile_program.h"

namespace fftlift {

Bytes ProgramRunner::prepare(const Program& program) {
  Bytes work;
  for (const Action& action : program.actions) {
    if (const auto* call = std::get_if<FftCall>(&action.work)) {
      auto& fft = ffts_[call->shape];
      if (!fft) fft = gpu_->fft(call->shape);
      work = std::max(work, fft->work_size());
    }
  }
  return round_up(work, device_alignment);
}

void ProgramRunner::enqueue(const Program& program, Precision precision, const Bindings& bindings,
                            Stream& stream) const {
  for (const Action& action : program.actions) {
    std::byte* from = bindings.address(action.from, precision);
    std::byte* to = bindings.address(action.to, precision);
    if (const auto* call = std::get_if<FftCall>(&action.work)) {
      stream.run(*ffts_.at(call->shape), call->direction, from, to, bindings.work);
    } else if (const auto* pointwise = std::get_if<Pointwise>(&action.work)) {
      stream.run(*pointwise, from, bindings.address({Buffer::filter}, precision), to);
    } else {
      Step step = std::get<Step>(action.work);
      if (step.operation == Operation::twiddle) step.first_phase = bindings.first_phase;
      stream.run(step, from, to);
    }
  }
}

}  // namespace fftlift
