#include "engine/device_array.h"

namespace fftlift {
namespace {

// A shard's bytes within the whole array.
HostBox host_box(const Geometry& stored, const ShardBox& box) {
  Layout layout = stored.layout();
  Index first = 0;
  for (std::size_t axis = 0; axis < box.slices.size(); ++axis) {
    layout.extents[axis].length = box.slices[axis].count;
    first += box.slices[axis].first * layout.extents[axis].stride;
  }
  HostBox host = pack(layout).box;
  host.offset = real_size(stored.precision) * first;
  return host;
}

}  // namespace

DeviceArray::DeviceArray(Workspace& workspace, const Geometry& geometry, Index shards)
    : workspace_(workspace), stored_(geometry.stored()) {
  for (Index shard = 0; shard < shards; ++shard)
    shards_.push_back(workspace.gpu(shard).reserve(stored_.shard_capacity(shards)));
}

void DeviceArray::written_in(Order order) {
  order_ = shards() > 1 ? order : Order::natural;
  is_valid_ = true;
  has_replicas_ = false;
}

void DeviceArray::copy(Side side, std::byte* host, HostAccess access, PipelineRunner& pipelines) {
  const bool uploads = side == Side::in;
  std::vector<HostBox> boxes;
  boxes.reserve(static_cast<std::size_t>(shards()));
  for (Index shard = 0; shard < shards(); ++shard)
    boxes.push_back(
        host_box(stored_, stored_.box(uploads ? Order::natural : order_, shards(), shard)));
  Pipeline pipeline{.tiles = {{}}};
  for (Index shard = 0; const HostBox& box : boxes) {
    BoxCopy copy = workspace_.staged_copy(shard, host, box, data(shard));
    copy.direct = access != HostAccess::staged && suits_dma(box);
    (uploads ? pipeline.tiles[0].uploads : pipeline.tiles[0].downloads).push_back(copy);
    ++shard;
  }
  workspace_.synchronize();
  if (uploads) invalidate();
  pipelines.run(pipeline);
  if (uploads) written_in(Order::natural);
}

void DeviceArray::replicate(std::byte* host, PipelineRunner& pipelines) {
  const HostBox box{{}, stored_.bytes()};
  Pipeline pipeline{.tiles = {{}}};
  for (Index gpu = 0; gpu < workspace_.size(); ++gpu) {
    if (std::ssize(replicas_) == gpu) replicas_.push_back(workspace_.gpu(gpu).reserve(box.run));
    pipeline.tiles[0].uploads.push_back(workspace_.staged_copy(gpu, host, box, replica(gpu)));
  }
  pipelines.run(pipeline);
  has_replicas_ = true;
}

void DeviceArray::reserve_exchange() {
  for (Index shard = 0; shard < shards(); ++shard)
    workspace_.reserve(shard, Workspace::Area::data, stored_.shard_capacity(shards()));
}

// Each GPU collects its new shard from all the old ones, then copies it over its own.
void DeviceArray::reorder(Order order) {
  if (order == order_ || shards() == 1) return;
  reserve_exchange();
  const TraceRange range(workspace_.stream(0), "exchange");
  const std::vector<Index> shape = stored_.shape();
  const Bytes element = stored_.bytes() / (shape[0] * shape[1]);
  const auto scratch = [&](Index shard) {
    return workspace_.address(shard, Workspace::Area::data);
  };
  workspace_.synchronize();
  for (Index to = 0; to < shards(); ++to) {
    const auto target = stored_.box(order, shards(), to).slices;
    for (Index from = 0; from < shards(); ++from) {
      const auto source = stored_.box(order_, shards(), from).slices;
      const Slice rows = (order == Order::natural ? target : source)[0];
      const Slice columns = (order == Order::natural ? source : target)[1];
      const auto offset_in = [&](const std::vector<Slice>& box) {
        return element *
               ((rows.first - box[0].first) * box[1].count + columns.first - box[1].first);
      };
      workspace_.stream(to).copy({scratch(to) + offset_in(target), data(from) + offset_in(source),
                                  element * columns.count, rows.count, element * target[1].count,
                                  element * source[1].count});
    }
  }
  workspace_.synchronize();
  invalidate();
  for (Index shard = 0; shard < shards(); ++shard)
    workspace_.stream(shard).copy({data(shard), scratch(shard), stored_.shard_capacity(shards())});
  written_in(order);
}

}  // namespace fftlift
