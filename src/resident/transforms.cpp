#include "engine/program_runner.h"
#include "planner/program_builder.h"
#include "planner/tiling.h"
#include "resident/operations.h"

namespace fftlift::resident {
namespace {

View view_of(const Call& call, Side side, const Array& array) {
  const Layout layout = layout_of(call.problem, side);
  const Planes& planes = call.arrays.on(side);
  const Index real = real_size(layout.precision).count;
  View view{(planes[0] - array.host()) / real};
  for (const Extent& extent : layout.extents) view.strides.push_back(extent.stride);
  if (layout.element == Element::interleaved) view.imaginary = 1;
  if (layout.element == Element::split) view.imaginary = (planes[1] - planes[0]) / real;
  return view;
}

// True if the outermost batch axis deals whole members to the array's shards.
bool has_members_within_shards(const Call& call, Side side, const Array& array) {
  Layout layout = layout_of(call.problem, side);
  const Index slabs = array.geometry().lengths[0];
  if (call.problem.batch.empty() || layout.planes() > 1 || layout.extents[0].length % slabs != 0) {
    return false;
  }
  const Bytes slab = array.range().bytes() / slabs;
  Extent& outer = layout.extents[0];
  outer.length /= slabs;
  return real_size(layout.precision) * outer.stride * outer.length == slab &&
         AddressRange::of(array.host(), slab).contains(layout.span(call.arrays.on(side)[0]));
}

// A transform that fails here can be tried again through the host, unless it has spoilt its input.
void overwrite(const Problem& problem, Array& in, const Array& out, FunctionRef<void()> work) {
  const bool writes_input = &in == &out || (problem.kind == Kind::c2r && !problem.keeps_input);
  writes_input ? in.overwrite_with(work) : work();
}

// Each GPU transforms what it holds.
void transform_locally(const Call& call, Array& in, Array& out) {
  struct Local {
    Program program;
    ProgramRunner runner;
    Bindings bindings{};
  };
  Site& site = *in.site();
  in.put_in(Order::natural);
  out.put_in(Order::natural);
  const View target = view_of(call, Side::out, out);
  std::vector<Local> locals;
  for (Index shard = 0; shard < in.shards(); ++shard) {
    Problem problem = call.problem;
    if (in.shards() > 1) {
      Index& members = problem.batch[0].length;
      members = members / in.geometry().lengths[0] * in.box(shard).slices[0].count;
    }
    const Layout source = layout_of(problem, Side::in);
    ProgramBuilder builder({.precision = problem.precision,
                            .shape = source.shape(),
                            .buffer = Buffer::source,
                            .view = view_of(call, Side::in, in),
                            .may_overwrite_source = !problem.keeps_input});
    builder.transform(problem, target);
    builder.finish_in_target(target, &in == &out);
    Local& local = locals.emplace_back(Local{builder.take(), ProgramRunner(site.gpu(shard))});
    const Bytes work = local.runner.prepare(local.program);
    const Bytes first = round_up(local.program.scratch[0], device_alignment);
    const Bytes second = round_up(local.program.scratch[1], device_alignment);
    std::byte* scratch = site.scratch(shard, first + second + work);
    local.bindings = {{scratch, scratch + first, in.data(shard), out.data(shard)},
                      scratch + first + second};
  }
  out.written_in_shards(Order::natural);
  overwrite(call.problem, in, out, [&] {
    for (Index shard = 0; const Local& local : locals) {
      local.runner.enqueue(local.program, call.problem.precision, local.bindings,
                           site.stream(shard++));
    }
  });
}

bool is_whole_array(const Call& call, Side side, const Array& array) {
  const Layout layout = layout_of(call.problem, side);
  Geometry face = array.geometry();
  face.spectral = layout.element != Element::real;
  const Layout whole = face.layout();
  return call.arrays.on(side)[0] == array.host() && layout.element == whole.element &&
         layout.extents == whole.extents;
}

void transform_sharded(const Problem& problem, Array& in, Array& out) {
  Site& site = *in.site();
  const FftShape shape = sharded_shape(problem);
  const auto transform = site.engine().sharded(shape);
  in.make_current_in_shards();
  if (problem.kind != Kind::c2c)
    in.put_in(problem.kind == Kind::r2c ? Order::natural : Order::shuffled);
  const Order order = in.order();
  // cufftXt works in place, so in the complex array, which has the room.
  const Array& arena = problem.kind == Kind::c2r ? in : out;
  std::vector<ShardMemory> shards;
  for (Index shard = 0; shard < in.shards(); ++shard) {
    shards.push_back(
        {arena.data(shard), site.scratch(shard, transform->work_size()), &site.stream(shard)});
  }
  const auto copy_rows = [&](const Array& real) {
    const Bytes unit = real_size(problem.precision);
    for (Index shard = 0; shard < in.shards() && &in != &out; ++shard) {
      const ShardBox box = real.geometry().box(Order::natural, in.shards(), shard);
      const Bytes pitch =
          unit * (real.geometry().storage == Storage::padded ? shape.real_pitch() : box.pitch);
      const Bytes padded = unit * shape.real_pitch();
      site.stream(shard).copy({out.data(shard), in.data(shard), unit * shape.lengths.back(),
                               box.rows(), &real == &out ? pitch : padded,
                               &real == &in ? pitch : padded});
    }
  };
  out.written_in_shards(order == Order::natural ? Order::shuffled : Order::natural);
  overwrite(problem, in, out, [&] {
    if (problem.kind == Kind::r2c) copy_rows(in);
    for (Index shard = 0; shard < in.shards() && problem.kind == Kind::c2c && &in != &out;
         ++shard) {
      site.stream(shard).copy({out.data(shard), in.data(shard), shape.shard_bytes(in.shards())});
    }
    transform->run(shards, order, problem.direction);
    if (problem.kind == Kind::c2r) copy_rows(out);
  });
}

}  // namespace

int transform_in_shards(const Call& call, Array& in, Array& out) {
  const Problem& problem = call.problem;
  if (in.site() == nullptr || in.site() != out.site() || in.shards() != out.shards() ||
      in.geometry().precision != problem.precision ||
      out.geometry().precision != problem.precision || why_unsupported(problem) != nullptr) {
    return 0;
  }
  const int gpus = static_cast<int>(in.shards());
  const auto on_both_sides = [&](auto holds) {
    return holds(call, Side::in, in) && holds(call, Side::out, out);
  };
  try {
    if (gpus == 1 || (in.geometry().lengths[0] == out.geometry().lengths[0] &&
                      on_both_sides(has_members_within_shards))) {
      transform_locally(call, in, out);
      return gpus;
    }
    if (problem.batch.empty() && problem.axes.size() > 1 && !problem.keeps_input &&
        can_shard(problem, gpus) && on_both_sides(is_whole_array) &&
        in.site()->engine().may_shard()) {
      transform_sharded(problem, in, out);
      return gpus;
    }
  } catch (const DeviceError& error) {
    // Had the input been touched, this would have become a Failure.
    if (error.cause() == DeviceError::Cause::lost) throw;
  }
  return 0;
}

}  // namespace fftlift::resident
