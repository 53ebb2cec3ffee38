#include "resident/operations.h"

namespace fftlift::resident {

std::vector<fftlift_shard> expose_shards(ResidentArray& array, bool verifies) {
  const Geometry& geometry = array.geometry();
  array.make_current_on_gpus();
  if (geometry.has_padded_rows()) array.put_in(Order::natural);
  array.flush();
  array.written_on_gpus(array.order());
  if (verifies) array.poison_if_stale();

  std::vector<fftlift_shard> shards;
  for (Index index = 0; index < array.shards(); ++index) {
    fftlift_shard shard{-1,
                        (geometry.is_complex() ? FFTLIFT_COMPLEX : FFTLIFT_REAL) |
                            (geometry.precision == Precision::f32 ? FFTLIFT_FLOAT : 0),
                        array.host_data(),
                        nullptr,
                        {},
                        {1, 1, 1},
                        {1, 1, 1}};
    if (const DeviceArray* device = array.device()) {
      Workspace& workspace = device->workspace();
      shard.data = device->data(index);
      shard.stream = workspace.stream(index).native();
      if (shard.stream != nullptr) shard.device = static_cast<int>(workspace.gpu(index).id());
      if (shard.stream == nullptr) workspace.synchronize();
    }
    const ShardBox box = geometry.box(array.order(), array.shards(), index);
    for (std::size_t axis = 0; const Index stride : box.view().strides) {
      shard.first[axis] = box.slices[axis].first;
      shard.count[axis] = box.slices[axis].count;
      shard.stride[axis++] = stride / box.width;
    }
    shards.push_back(shard);
  }
  return shards;
}

}  // namespace fftlift::resident
