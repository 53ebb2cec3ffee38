// Resident arrays whose host memory the program misuses.
#include <sys/mman.h>

#include <atomic>

#include "resident_fields.h"

namespace {

struct Allocator {
  const char* name;
  void* (*allocate)(std::size_t bytes);
  void (*release)(void* block, std::size_t bytes);
};

void* map(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

std::atomic<void (*)(void*)> early_free;

const std::array<Allocator, 7> allocators{{
    {"free", std::malloc, [](void* block, std::size_t /*bytes*/) { std::free(block); }},
    {"fftw_free", fftw_malloc, [](void* block, std::size_t /*bytes*/) { fftw_free(block); }},
    {"delete", [](std::size_t bytes) -> void* { return new char[bytes]; },
     [](void* block, std::size_t /*bytes*/) { delete[] static_cast<char*>(block); }},
    {"realloc", std::malloc,
     [](void* block, std::size_t bytes) { std::free(std::realloc(block, 2 * bytes)); }},
    {"reallocarray", std::malloc,
     [](void* block, std::size_t bytes) { std::free(reallocarray(block, 2, bytes)); }},
    {"a pointer to free", std::malloc,
     [](void* block, std::size_t /*bytes*/) { early_free.load()(block); }},
    {"munmap", map, [](void* block, std::size_t bytes) { munmap(block, bytes); }},
}};

// The block holds two arrays, so one of them does not start it.
void free_while_attached(const Allocator& allocator, std::ptrdiff_t length) {
  const auto count = static_cast<std::size_t>(length);
  const std::size_t bytes = 2 * count * sizeof(Number);
  auto* block = static_cast<Number*>(allocator.allocate(bytes));
  const auto address = reinterpret_cast<std::uintptr_t>(block + count);
  std::fill_n(block, 2 * count, 7);
  for (Number* array : {block, block + count}) {
    fftlift::check(fftlift_attach(array, FFTLIFT_COMPLEX, 1, &length));
    fftlift::check(fftlift_scale(array, 2, 0));
  }
  allocator.release(block, bytes);
  expect_status(fftlift_fetch(reinterpret_cast<void*>(address)), FFTLIFT_UNKNOWN_ARRAY, "no array");

  block = static_cast<Number*>(allocator.allocate(bytes));
  std::fill_n(block, count, 0);
  block[0] = 3;
  auto* data = reinterpret_cast<fftw_complex*>(block);
  run_once(
      fftw_plan_dft_1d(static_cast<int>(length), data, data + count, FFTW_FORWARD, FFTW_ESTIMATE));
  expect(block[2 * count - 1] == 3.0,
         std::string("the next array after ") + allocator.name + " is spoilt");
  fftlift::Resident(block, {2 * length}).release();
  allocator.release(block, bytes);
}

void freed_arrays() {
  early_free = std::free;
  Field bystander(FFTLIFT_COMPLEX, {32, 32}, 1);
  c2c(bystander, bystander, FFTW_FORWARD);
  for (const Allocator& allocator : allocators) {
    for (const std::ptrdiff_t length : {16, 1024, 16384}) free_while_attached(allocator, length);
  }
  bystander.check("an array that was not freed");

  const std::ptrdiff_t length = 8;
  auto* grown = static_cast<double*>(std::malloc(length * sizeof(double)));
  std::fill_n(grown, length, 1);
  const int status = fftlift_attach(grown, FFTLIFT_REAL, 1, &length) + fftlift_scale(grown, 5, 0);
  const std::unique_ptr<void, void (*)(void*)> moved(std::realloc(grown, 1U << 20U), std::free);
  expect(status == FFTLIFT_OK && static_cast<double*>(moved.get())[length - 1] == 5,
         "realloc lost the contents");
}

void forgotten_send() {
  Field field(FFTLIFT_COMPLEX, {32, 32}, 1);
  field.numbers[0] = 5;
  c2c(field, field, FFTW_FORWARD);
}

// With --verify.
void forgotten_fetch() {
  const auto is_poisoned = [](const Field& field) {
    return std::ranges::all_of(field.numbers, [](double number) { return std::isnan(number); });
  };
  Field in(FFTLIFT_COMPLEX, {32, 32}, 1);
  Field out(FFTLIFT_COMPLEX, {32, 32}, 2);
  c2c(in, out, FFTW_FORWARD);
  expect(is_poisoned(out), "a transform's result can be read without a fetch");
  expect_close(in.on_host(), in.wanted, "an array that is not stale");
  axpby(in, 1, in, 2, out);
  expect(is_poisoned(in) && is_poisoned(out), "a pointwise result can be read without a fetch");
  expect(fftlift::norm(in.resident) > 0 && is_poisoned(in), "a reduction");
  in.check("a fetched array");

  for (const fftlift_shard& shard : out.resident.shards()) {
    if (shard.device < 0)
      expect(!std::isnan(*static_cast<double*>(shard.data)), "a shard is poisoned");
  }
  std::vector<Number> plain(1024);
  run_once(fftw_plan_dft_1d(1024, as_complex(out.numbers),
                            reinterpret_cast<fftw_complex*>(plain.data()), FFTW_FORWARD,
                            FFTW_ESTIMATE));
  expect_close({plain.begin(), plain.end()}, dft(out.wanted, {1024}, FFTW_FORWARD),
               "a plain output");
  expect(is_poisoned(out), "an array that went through the host can be read without a fetch");
  out.resident.release();
  expect_close(out.on_host(), out.wanted, "a released array");

  Field padded(FFTLIFT_PADDED, {32, 32}, 3);
  padded.is_complex = true;
  padded.wanted = padded.on_host();
  padded.resident.overwrite(FFTLIFT_SPECTRAL);
  padded.resident.send();
  multiply(padded, padded, padded);
  padded.check("a padded array that was attached as a spectrum");
}

}  // namespace

Cases misuse_cases() {
  return {{"freed_arrays", freed_arrays},
          {"forgotten_send", forgotten_send},
          {"forgotten_fetch", forgotten_fetch}};
}
