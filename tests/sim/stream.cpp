#include "sim/stream.h"

#include <cstring>

#include "device/host_steps.h"
#include "sim/dft.h"

namespace fftlift::sim {
namespace {

class SimFft final : public Fft {
 public:
  SimFft(DeviceId device, FftShape shape) : device_(device), shape_(std::move(shape)) {}

  [[nodiscard]] Bytes work_size() const override {
    return shape_.lengths.back() <= 16 ? Bytes{} : shape_.complex_bytes();
  }
  [[nodiscard]] DeviceId device() const { return device_; }
  [[nodiscard]] const FftShape& shape() const { return shape_; }

 private:
  DeviceId device_;
  FftShape shape_;
};

void spoil(const std::string& how, const FftShape& shape, std::byte* result) {
  with_real_type(shape.precision, [&]<class Real>(Real /*type*/) {
    Real& number = reinterpret_cast<Real*>(result)[1];
    if (how == "element") number += 1;
    if (how == "nan") number = std::numeric_limits<Real>::quiet_NaN();
  });
}

AddressRange written_by(const Step& step, const std::byte* to) {
  Layout layout{
      step.precision, Element::real, {{step.along.length, step.along.to}, {2, step.to_imaginary}}};
  for (int i = 0; i < step.rank; ++i)
    layout.extents.push_back({step.lines[i].length, step.lines[i].to});
  return layout.span(to);
}

void require_on_device(const World& world, const Operand& operand, Precision precision,
                       Triple shape) {
  const auto& [i, j, k] = operand.strides;
  const Layout layout{precision,
                      operand.is_complex ? Element::interleaved : Element::real,
                      {{shape.i, i}, {shape.j, j}, {shape.k, k}}};
  world.require_device_memory(operand.data, layout.span(operand.data).bytes());
}

class SimStream final : public Stream {
 public:
  SimStream(World& world, DeviceId device) : world_(world), device_(device) {}
  ~SimStream() override {
    const std::scoped_lock lock(world_.mutex);
    world_.finish(*queue_);
  }

  void copy(const Copy& copy) override {
    require(copy.rows == 1 || copy.width <= std::min(copy.to_pitch, copy.from_pitch),
            "rows overlap");
    enqueue([&world = world_, copy, device = device_] {
      if (world.loses(device, copy.from) || world.loses(device, copy.to)) return;
      for (const auto& [start, pitch] : {std::pair<const std::byte*, Bytes>{copy.to, copy.to_pitch},
                                         {copy.from, copy.from_pitch}}) {
        const auto range = AddressRange::of(start, pitch * (copy.rows - 1) + copy.width);
        require(world.reads_in_place || World::holds(world.allocations, range) ||
                    World::holds(world.pins, range),
                "a copy reaches memory that is neither pinned nor the device's");
      }
      for (Index row = 0; row < copy.rows; ++row) {
        std::memcpy(copy.to + copy.to_pitch * row, copy.from + copy.from_pitch * row,
                    copy.width.size());
        world.require_current_pages(
            AddressRange::of(copy.from + copy.from_pitch * row, copy.width));
        world.require_current_pages(AddressRange::of(copy.to + copy.to_pitch * row, copy.width));
      }
    });
  }

  void run(const Step& step, const std::byte* from, std::byte* to) override {
    require_kernels();
    enqueue([&world = world_, step, from, to] {
      const AddressRange written = written_by(step, to);
      world.require_device_memory(written.data(), written.bytes());
      run_on_host(step, from, to);
    });
  }

  void run(const Pointwise& work) override {
    require_kernels();
    enqueue([&world = world_, device = device_, work] {
      for (const Pointwise::Variable& variable :
           std::span(work.variables).first(static_cast<std::size_t>(work.variable_count))) {
        require_on_device(world, variable.operand, work.precision, work.shape);
        if (world.loses(device, variable.operand.data)) return;
      }
      run_on_host(work);
    });
  }

  void run(const Reduction& work, std::byte* scratch) override {
    require_kernels();
    enqueue([&world = world_, work, scratch] {
      require_on_device(world, work.x, work.precision, work.shape);
      if (work.y.data != nullptr) require_on_device(world, work.y, work.precision, work.shape);
      world.require_device_memory(scratch, Bytes{sizeof(Scalar)} * (reduction_blocks + 1));
      const Scalar result = run_on_host(work);
      std::memcpy(scratch, &result, sizeof result);
    });
  }

  void run(Fft& fft, Direction direction, std::byte* from, std::byte* to,
           std::byte* work) override {
    const auto& plan = static_cast<SimFft&>(fft);
    const FftShape shape = plan.shape();
    const Bytes real = real_size(shape.precision);
    require(plan.device() == device_, "a plan runs on another device");
    require(from != to || shape.kind == Kind::c2c || shape.padded,
            "real rows in place are not padded");
    for (const std::byte* data : {from, to}) {
      require(reinterpret_cast<std::uintptr_t>(data) % (real * 2).size() == 0,
              "data is not aligned");
    }
    enqueue(
        [&world = world_, shape, direction, from, to, work, real, work_size = plan.work_size()] {
          world.require_device_memory(from, real * shape.reals(Side::in));
          world.require_device_memory(to, real * shape.reals(Side::out));
          if (work_size > Bytes{}) {
            world.require_device_memory(work, work_size);
            std::memset(work, 0xff, work_size.size());
          }
          transform(shape, direction, from, to);
          spoil(world.wrong, shape, to);
        });
  }

  void follow(Stream& other) override {
    const auto lock = world_.call();
    const auto& leader = static_cast<SimStream&>(other);
    require(leader.device_ == device_, "a stream follows one of another device");
    world_.enqueue(
        queue_, {[] {}, leader.queue_, leader.queue_->done + std::ssize(leader.queue_->pending)});
  }

  Mark mark() override {
    const auto lock = world_.call();
    return Mark{queue_->done + std::ssize(queue_->pending)};
  }

  // Only an answer of yes counts as a call, so that the count does not depend on timing.
  bool has_reached(Mark mark) override {
    {
      const std::scoped_lock lock(world_.mutex);
      const auto is_pending = [&] { return Mark{queue_->done} < mark && !queue_->pending.empty(); };
      if (is_pending()) world_.run_some();
      if (is_pending()) return false;
    }
    const auto lock = world_.call();
    return true;
  }

  void synchronize() override {
    {
      // Even a wait that reports an error has waited.
      const std::scoped_lock lock(world_.mutex);
      world_.finish(*queue_);
    }
    const auto lock = world_.call();
  }

  void* native() override { return nullptr; }

  void begin_range(const char* name) noexcept override {
    if (world_.traces)
      static_cast<void>(std::fprintf(stderr, "simulated device: range %s\n", name));
  }
  void end_range() noexcept override {}

 private:
  void require_kernels() const {
    if (device_ == world_.old_device)
      throw DeviceError(DeviceError::Cause::lost, "no kernel image is available");
  }

  void enqueue(std::function<void()> work) {
    const auto lock = world_.call();
    world_.enqueue(queue_, {std::move(work)});
  }

  World& world_;
  DeviceId device_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace

std::unique_ptr<Stream> make_stream(World& world, DeviceId device) {
  return std::make_unique<SimStream>(world, device);
}

std::unique_ptr<Fft> make_fft(DeviceId device, const FftShape& shape) {
  return std::make_unique<SimFft>(device, shape);
}

}  // namespace fftlift::sim
