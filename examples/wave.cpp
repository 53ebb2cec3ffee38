// wave [SIDE [STEPS]]: the solver of wave.hpp, on the host and with resident arrays.
#include "wave.hpp"

#include "compare.hpp"

int main(int argc, char** argv) try {
  const int side = argument(argc, argv, 1, 48);
  const int steps = argument(argc, argv, 2, 5);
  const auto plain = [&] {
    Wave wave(side);
    const WavePlans plans(wave);
    for (int step = 0; step < steps; ++step) plain_step(wave, plans, in_turn);
    return wave.p;
  };
  const auto resident = [&] {
    Wave wave(side);
    const WavePlans plans(wave);
    {
      const ResidentWave on_gpus(wave);
      for (int step = 0; step < steps; ++step) on_gpus.step(plans);
    }
    return wave.p;
  };
  return compare(plain, resident, 1e-13);
} catch (const std::exception& error) {
  return fail(error);
}
