#include "core/pointwise.h"

#include <algorithm>

namespace fftlift {

Operand::Operand(std::byte* first, bool complex, Triple steps, Triple shape)
    : data(first), strides(steps), is_complex(complex) {
  const Index width = complex ? 2 : 1;
  is_dense = (shape.k == 1 || strides.k == width) &&
             (shape.j == 1 || strides.j == width * shape.k) &&
             (shape.i == 1 || strides.i == width * shape.k * shape.j);
}

Operand Operand::row(std::byte* first, bool complex, Index length) {
  return {first, complex, {0, 0, complex ? 2 : 1}, {1, 1, length}};
}

Pointwise& Pointwise::add(const Assignment<Operand>& assignment) {
  const auto variable_for = [&](const Operand& operand) -> VariableUse {
    if (operand.data == nullptr) return {};
    const Variable* variable =
        std::find_if(variables, variables + variable_count,
                     [&](const Variable& each) { return each.operand.data == operand.data; });
    if (variable == variables + variable_count) variables[variable_count++] = {operand};
    has_complex = has_complex || operand.is_complex;
    is_dense = is_dense && operand.is_dense;
    return {static_cast<std::int8_t>(variable - variables), operand.is_complex};
  };
  const auto& added = assignments[assignment_count++] = assignment.with_operands(variable_for);
  for (const VariableUse source : {added.x, added.y, added.w}) {
    if (source.index >= 0 && !variables[source.index].is_written)
      variables[source.index].is_read = true;
  }
  if (added.z.index >= 0) variables[added.z.index].is_written = true;
  return *this;
}

}  // namespace fftlift
