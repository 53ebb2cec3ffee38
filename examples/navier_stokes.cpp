// navier_stokes [SIDE [STEPS]]: checks the solver of navier_stokes.hpp against the vortex's known
// decay, then runs a sheared vortex on the host and with resident arrays. SIDE must be 16 or more.
#include "navier_stokes.hpp"

#include "compare.hpp"

namespace {

void check_decay(int side, int steps) {
  Flow arrays(side);
  const FlowPlans plans(arrays);
  arrays.start_with_vortex(plans, 0);
  const ResidentFlow flow(arrays);
  const double first = flow.norm();
  double worst = 0;
  for (int step = 1; step <= steps; ++step) {
    flow.step(plans);
    const double error =
        std::abs(flow.norm() / first - Vortex::decay(Flow::viscosity, step * Flow::dt));
    if (!(error <= worst)) worst = error;
  }
  const double divergence = flow.largest_divergence();
  std::printf("error in the decay %.1e, largest divergence %.1e\n", worst, divergence);
  const bool is_right = worst < 1e-12 && divergence < 1e-12;
  if (!is_right) throw std::runtime_error("the vortex is wrong");
}

}  // namespace

int main(int argc, char** argv) try {
  const int side = argument(argc, argv, 1, 48);
  const int steps = argument(argc, argv, 2, 5);
  if (side < 16) throw std::invalid_argument("the side must be 16 or more");
  check_decay(side, steps);
  const auto solve = [&](auto run) {
    Flow flow(side);
    const FlowPlans plans(flow);
    flow.start_with_vortex(plans, 1);
    run(flow, plans);
    return flow.u;
  };
  const auto plain = [&](Flow& flow, const FlowPlans& plans) {
    for (int step = 0; step < steps; ++step) plain_step(flow, plans, in_turn);
  };
  const auto resident = [&](Flow& flow, const FlowPlans& plans) {
    const ResidentFlow on_gpus(flow);
    for (int step = 0; step < steps; ++step) on_gpus.step(plans);
  };
  return compare([&] { return solve(plain); }, [&] { return solve(resident); }, 1e-13);
} catch (const std::exception& error) {
  return fail(error);
}
