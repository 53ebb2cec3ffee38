#include "planner/tile_kernels.h"

#include <algorithm>

#include "planner/kernel_list_builder.h"

namespace fftlift {
namespace {

std::vector<Transfer> transfers_of(const Layout& layout, const Packing& packing, Buffer buffer,
                                   Index first = 0) {
  HostBox box = packing.box;
  box.offset += real_size(layout.precision) * first;
  std::vector<Transfer> transfers{{0, box, {buffer}}};
  if (layout.planes() == 2) transfers.push_back({1, box, {buffer, packing.image.imaginary}});
  return transfers;
}

TilePart whole_tile(const Pass& pass, const std::vector<Index>& lengths) {
  const Problem tile = pass.tile_problem(lengths);
  const Layout in = layout_of(tile, Side::in);
  const Layout out = layout_of(tile, Side::out);
  const Packing source = pack(in, Side::in);
  const Packing target = pack(out);
  KernelListBuilder builder(
      {.precision = tile.precision,
       .shape = in.shape(),
       .view = source.image,
       .reals = source.reals,
       .members = product_of_lengths(tile.batch),
       .whole_members = product_of_lengths(pass.tile_problem(pass.tiling.tile).batch)});
  builder.transform(tile, target.image);
  if (pass.twiddle) {
    builder.twiddle(tile.batch.size(), pass.twiddle->batch_axis, pass.twiddle->period,
                    tile.direction);
  }
  const Buffer result = builder.finish_in_scratch(target.image, target.reals);
  builder.scale(target.reals, tile.extras.scale);
  return {.uploads = transfers_of(in, source, Buffer::first),
          .before = builder.take(),
          .downloads = transfers_of(out, target, result)};
}

// The elements of one side that a shard holds, and how it holds them.
struct Shard {
  Layout layout;
  Index first = 0;  // from the array's first element, in real numbers
  View view{};
};

Shard shard_of(const Problem& member, Side side, Index shards, Index index, StringOrder strings) {
  Shard shard{layout_of(member, side)};
  std::vector<Extent>& extents = shard.layout.extents;
  const bool natural = (side == Side::in) != (member.kind == Kind::c2r);
  std::size_t axis = split_axis(natural ? Order::natural : Order::shuffled);
  if (extents.size() == 1 && !natural) {
    const auto [length, stride] = extents[0];
    const Index band = strings.row / strings.strings;
    extents = {{strings.strings, band * stride},
               {length / strings.row, strings.row * stride},
               {band, stride}};
    axis = 0;
  }
  const Slice slice = slice_of(extents[axis].length, shards, index);
  extents[axis].length = slice.count;
  shard.first = slice.first * extents[axis].stride;

  const bool real = shard.layout.element == Element::real;
  shard.view = {0, std::vector<Index>(extents.size()), real ? 0 : 1};
  Index stride = real ? 1 : 2;
  for (std::size_t i = extents.size(); i-- > 0;) {
    shard.view.strides[i] = stride;
    const bool padded = real && i + 1 == extents.size();
    stride *= padded ? 2 * half_length(extents[i].length) : extents[i].length;
  }
  return shard;
}

// The shuffled order is undone by where the downloads put each shard.
TilePart shard_part(const Problem& member, Index shards, Index index, StringOrder strings) {
  const Shard in = shard_of(member, Side::in, shards, index, strings);
  const Shard out = shard_of(member, Side::out, shards, index, strings);
  const Packing source = pack(in.layout, Side::in);
  const Packing target = pack(out.layout);
  const Index reals = sharded_shape(member).shard_bytes(shards) / real_size(member.precision);

  KernelListBuilder before(
      {member.precision, in.layout.shape(), Buffer::first, source.image, source.reals});
  const Buffer shard = before.finish_in_scratch(in.view, reals);
  KernelListBuilder after({member.precision, out.layout.shape(), shard, out.view, reals});
  const Buffer result = after.finish_in_scratch(target.image, target.reals);
  after.scale(target.reals, member.extras.scale);
  return {transfers_of(in.layout, source, Buffer::first, in.first), before.take(), shard,
          after.take(), transfers_of(out.layout, target, result, out.first)};
}

TilePart resident_part(const ShardWork& work, const OnDevice& on_device) {
  const Problem& problem = work.problem;
  KernelListBuilder builder({.precision = problem.precision,
                             .shape = layout_of(problem, Side::in).shape(),
                             .buffer = Buffer::source,
                             .view = work.from,
                             .may_overwrite_source = !problem.keeps_input,
                             .has_padding = on_device.has_padding});
  builder.transform(problem, work.to);
  builder.finish_in_target(work.to, on_device.is_one_array);
  return {.before = builder.take()};
}

// cufftXt transforms the complex array in place.
TilePart resident_shard_part(const ShardWork& copy, const OnDevice& on_device) {
  const bool is_c2r = copy.problem.kind == Kind::c2r;
  TilePart part{.shard = is_c2r ? Buffer::source : Buffer::target};
  if (on_device.is_one_array) return part;
  const std::vector<Index> shape = layout_of(copy.problem, is_c2r ? Side::out : Side::in).shape();
  (is_c2r ? part.after : part.before)
      .kernels.push_back({make_step({.precision = copy.problem.precision}, shape.size() - 1, shape,
                                    copy.from, copy.to),
                          {Buffer::source},
                          {Buffer::target}});
  return part;
}

}  // namespace

Bytes TilePart::scratch(std::size_t buffer) const {
  return round_up(std::max(before.scratch[buffer], after.scratch[buffer]), device_alignment);
}

Index TilePart::calls() const {
  Index calls = std::ssize(uploads) + std::ssize(downloads) + std::ssize(after.kernels);
  for (const Kernel& kernel : before.kernels) {
    const auto* fft = std::get_if<FftCall>(&kernel.work);
    calls += fft == nullptr ? 1 : expected_kernels(fft->shape);
  }
  return calls;
}

TileKernels make_tile_kernels(const Pass& pass, const std::vector<Index>& lengths,
                              StringOrder strings) {
  TileKernels parts;
  if (const auto& on_device = pass.on_device) {
    const auto part_for = pass.tiling.sharded ? resident_shard_part : resident_part;
    for (const auto& work : on_device->shards)
      parts.push_back(work ? part_for(*work, *on_device) : TilePart{});
    return parts;
  }
  if (!pass.tiling.sharded) return {whole_tile(pass, lengths)};
  Problem member = pass.problem;
  member.batch.clear();
  for (Index shard = 0; shard < pass.tiling.gpus; ++shard) {
    parts.push_back(shard_part(member, pass.tiling.gpus, shard, strings));
  }
  return parts;
}

FftShape sharded_shape(const Problem& problem) {
  FftShape shape{.kind = problem.kind,
                 .precision = problem.precision,
                 .padded = halves_last_axis(problem.kind)};
  for (const Axis& axis : problem.axes) shape.lengths.push_back(axis.length);
  return shape;
}

Bytes expected_memory(const Pass& pass, const TileKernels& parts) {
  Bytes work = expected_work_size(parts[0].before);
  if (pass.tiling.sharded) {
    const FftShape shape = sharded_shape(pass.problem);
    work = shape.shard_bytes(pass.tiling.gpus) * (shape.lengths.size() == 1 ? 3 : 2);
  }
  return parts[0].scratch(0) + parts[0].scratch(1) + round_up(work, device_alignment);
}

}  // namespace fftlift
