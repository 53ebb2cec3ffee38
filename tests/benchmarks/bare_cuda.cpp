// What CUDA does to a program that has no fftlift: the limits of docs/compatibility.md.
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>

namespace {

void print_use(const char* when) {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  std::printf("%s: %.1f GiB of addresses, %td descriptors, %td threads\n", when,
              pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 0x1p30,
              count("/proc/self/fd") - 1, count("/proc/self/task"));
}

const char* allocate() {
  void* memory = nullptr;
  return cudaGetErrorString(cudaMalloc(&memory, std::size_t{1} << 28U));
}

}  // namespace

int main() {
  print_use("before CUDA");
  std::printf("allocating: %s\n", allocate());
  print_use("with CUDA");
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
  std::printf("allocating after closing all descriptors: %s\n", allocate());
}
