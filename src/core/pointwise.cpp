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
  const auto slot_for = [&](const Operand& operand) -> SlotUse {
    if (operand.data == nullptr) return {};
    Slot* slot = std::find_if(slots, slots + slot_count,
                              [&](const Slot& each) { return each.operand.data == operand.data; });
    if (slot == slots + slot_count) slots[slot_count++] = {operand};
    has_complex = has_complex || operand.is_complex;
    is_dense = is_dense && operand.is_dense;
    return {static_cast<std::int8_t>(slot - slots), operand.is_complex};
  };
  const auto& added = assignments[assignment_count++] = assignment.with_operands(slot_for);
  for (const SlotUse source : {added.x, added.y, added.w}) {
    if (source.slot >= 0 && !slots[source.slot].is_written) slots[source.slot].is_read = true;
  }
  slots[added.z.slot].is_written = true;
  return *this;
}

}  // namespace fftlift
