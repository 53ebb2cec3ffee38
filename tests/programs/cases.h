// An ordinary FFTW program, in many small parts. It prints what it gets, and the tests compare that
// with what it prints on plain FFTW.
#pragma once

#include <dlfcn.h>
#include <fftw3.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <vector>

using Cases = std::map<std::string, void (*)()>;

Cases double_planner_cases();
Cases float_planner_cases();
Cases semantics_cases();
Cases process_cases();
Cases load_cases();
Cases routing_cases();
Cases guest_cases();
Cases memory_cases();
Cases unseen_cases();

inline constexpr unsigned quick = FFTW_ESTIMATE;

// What follows the case's name on the command line.
inline const char* case_argument = "";

template <class Real = double>
std::vector<Real> noise(std::size_t count, unsigned seed = 1) {
  std::minstd_rand random(seed);
  std::vector<Real> numbers(count);
  for (Real& number : numbers) number = static_cast<Real>(random() % 2001) / 1000 - 1;
  return numbers;
}

inline fftw_complex* as_complex(double* numbers) {
  return reinterpret_cast<fftw_complex*>(numbers);
}
inline fftwf_complex* as_complex(float* numbers) {
  return reinterpret_cast<fftwf_complex*>(numbers);
}
template <class Real>
auto* as_complex(std::vector<Real>& numbers) {
  return as_complex(numbers.data());
}

// A line that is compared as a whole, within the rounding of its type.
template <class Real>
void show(const char* label, const Real* numbers, std::size_t count) {
  std::printf("%s %s", sizeof(Real) == sizeof(float) ? "float" : "double", label);
  for (std::size_t i = 0; i < count; ++i) std::printf(" %.17g", static_cast<double>(numbers[i]));
  std::puts("");
}

template <class Real>
void show(const char* label, const std::vector<Real>& numbers) {
  show(label, numbers.data(), numbers.size());
}

// A line that must be the same to the letter.
inline void state(const char* label, long value) { std::printf("exact %s %ld\n", label, value); }

// The same for what must hold on plain FFTW too.
inline void insist(const char* label, bool holds) {
  state(label, holds ? 1 : 0);
  if (holds) return;
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(std::fprintf(stderr, "not so: %s\n", label));
  _exit(1);
}

template <class Work>
pid_t start_child(Work work) {
  static_cast<void>(std::fflush(stdout));
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  return child;
}

template <class Work>
int status_of_child(Work work) {
  int status = 0;
  waitpid(start_child(work), &status, 0);
  return status;
}

// For a program with busy threads of its own. AddressSanitizer's allocator hangs a child that was
// forked while one of them was inside it, so under it a child that hangs is tried again.
template <class Work>
int status_of_child_beside_threads(Work work) {
#ifdef __SANITIZE_ADDRESS__
  for (int tries = 0; tries < 4; ++tries) {
    const pid_t child = start_child(work);
    for (int naps = 0, status = 0; naps < 3000; ++naps, usleep(1000)) {
      if (waitpid(child, &status, WNOHANG) == child) return status;
    }
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
#endif
  return status_of_child(work);
}

inline void run_once(fftw_plan plan) {
  fftw_execute(plan);
  fftw_destroy_plan(plan);
}

inline void run_once(fftwf_plan plan) {
  fftwf_execute(plan);
  fftwf_destroy_plan(plan);
}

// A plan and arrays of its own, which checks itself on an impulse.
class Impulse {
 public:
  explicit Impulse(int length = 8192)
      : in_(2 * static_cast<std::size_t>(length)),
        out_(in_.size()),
        plan_(fftw_plan_dft_1d(length, as_complex(in_), as_complex(out_), FFTW_FORWARD,
                               FFTW_ESTIMATE)) {}
  Impulse(const Impulse&) = delete;
  Impulse& operator=(const Impulse&) = delete;
  ~Impulse() { fftw_destroy_plan(plan_); }

  [[nodiscard]] fftw_plan plan() const { return plan_; }

  bool is_right(fftw_plan other = nullptr) {
    in_[0] += 1;
    fftw_execute_dft(other != nullptr ? other : plan_, as_complex(in_), as_complex(out_));
    for (std::size_t i = 0; i < out_.size(); i += 2) {
      if (!(std::abs(out_[i] / in_[0] - 1) < 1e-12)) return false;
    }
    return true;
  }

  bool is_right_each_of(int times, fftw_plan other = nullptr) {
    bool right = true;
    for (int i = 0; i < times; ++i) right = is_right(other) && right;
    return right;
  }

 private:
  std::vector<double> in_;
  std::vector<double> out_;
  fftw_plan plan_;
};
