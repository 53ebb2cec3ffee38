#include "device/host_steps.h"

#include "device/step_math.h"

namespace fftlift {

void run_on_host(const Step& step, const std::byte* from, std::byte* to) {
  with_real_type(step.precision, [&]<class Real>(Real /*type*/) {
    for (Index line = 0; line < step.line_count; ++line) {
      const LineStart start = start_of_line(step, line);
      for (Index i = 0; i < step.along.length; ++i) {
        store_step_value(step, reinterpret_cast<Real*>(to), start, i,
                         step_value(step, step.operation, step.kind,
                                    reinterpret_cast<const Real*>(from), start, i));
      }
    }
  });
}

void run_on_host(const Pointwise& work, const std::byte* x, const std::byte* y, std::byte* z) {
  with_real_type(work.precision, [&]<class Real>(Real /*type*/) {
    for (Index row = 0; row < work.rows; ++row) {
      for (Index column = 0; column < work.columns; ++column) {
        const auto load = [&](Operand operand, const std::byte* data) {
          return load_operand(operand, reinterpret_cast<const Real*>(data), row, column);
        };
        store_operand(work.z, reinterpret_cast<Real*>(z), row, column,
                      pointwise_value(work, load(work.x, x), load(work.y, y)));
      }
    }
  });
}

}  // namespace fftlift
