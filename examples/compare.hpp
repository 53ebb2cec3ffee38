// How the C++ examples set a resident solver against its plain FFTW version.
#pragma once

#include <chrono>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <exception>

inline int argument(int argc, char** argv, int index, int usual) {
  return argc > index ? static_cast<int>(std::strtol(argv[index], nullptr, 10)) : usual;
}

inline constexpr auto in_turn = [](std::size_t count, auto body) {
  for (std::size_t i = 0; i < count; ++i) body(i);
};

// Each function runs a solver and returns its result. Returns the program's exit status.
template <class Plain, class Resident>
int compare(Plain plain, Resident resident, double tolerance) {
  const auto timed = [](const char* name, auto solve) {
    const auto start = std::chrono::steady_clock::now();
    auto result = solve();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("%-9s %.3f s\n", name, time.count());
    return result;
  };
  const auto wanted = timed("plain", plain);
  const auto got = timed("resident", resident);
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    difference += std::norm(got[i] - wanted[i]);
    scale += std::norm(wanted[i]);
  }
  std::printf("relative difference %.1e\n", std::sqrt(difference / scale));
  return std::sqrt(difference / scale) <= tolerance ? 0 : 1;
}

inline int fail(const std::exception& error) {
  std::puts(error.what());
  return 2;
}
