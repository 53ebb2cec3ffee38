// Finding the real FFTW: the one that the program brought, or else the system's.
#pragma once

#include <atomic>
#include <string>

#include "core/scalars.h"

namespace fftlift::fftw {

// Null if no library has it. Never one of fftlift's own.
void* find_symbol(Precision precision, const char* name);

// The most threads that MKL may use, or 0 if the real FFTW is not MKL.
int mkl_threads(Precision precision);

// True if the real FFTW's threads are its own, and not OpenMP's or MKL's.
bool has_own_threads(Precision precision);

// What fftw_sprint_plan gives, or nothing if the real FFTW lacks that.
std::string plan_text(Precision precision, const void* plan);

// One function, looked up at its first call.
class Symbol {
 public:
  constexpr Symbol(Precision precision, const char* name) : precision_(precision), name_(name) {}

  template <class Function>
  Function* as() {
    void* address = address_.load(std::memory_order_acquire);
    return reinterpret_cast<Function*>(address != nullptr ? address : resolve());
  }

 private:
  // Ends the process if there is none, as the dynamic linker would.
  void* resolve();

  Precision precision_;
  const char* name_;
  std::atomic<void*> address_{nullptr};
};

}  // namespace fftlift::fftw
