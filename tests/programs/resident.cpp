// Uses fftlift.h, and checks it against plain loops and long double FFTW. Exits with 1 if wrong.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>
#include <optional>

#include "resident_fields.h"

namespace {

// Operands end up in every mixture of orders.
void random_complex_work(const Lengths& lengths) {
  std::deque<Field> fields;
  for (unsigned seed = 1; seed < 4; ++seed) fields.emplace_back(FFTLIFT_COMPLEX, lengths, seed);
  const Field weights(FFTLIFT_REAL, lengths, 4);
  std::minstd_rand random(5);
  for (int turn = 0; turn < 30; ++turn) {
    Field& z = fields[random() % 3];
    Field& x = fields[random() % 3];
    const Field& y = fields[random() % 3];
    switch (random() % 7) {
      case 0: multiply(z, x, weights); break;
      case 1: axpby(z, {0.5, 1}, x, 0.25, y); break;
      case 2:
        fftlift::multiply_conjugate(z.resident, x.resident, y.resident);
        expect_pointwise(z, x, y, [](Wide u, Wide v) { return u * std::conj(v); });
        break;
      case 3: c2c(x, z, FFTW_FORWARD, lengths.size() - 1); break;
      default: c2c(x, z, random() % 2 == 0 ? FFTW_FORWARD : FFTW_BACKWARD);
    }
    const auto largest =
        std::abs(std::ranges::max(z.wanted, {}, [](Wide value) { return std::norm(value); }));
    const Number factor(0, 1 / static_cast<double>(largest));
    fftlift::scale(z.resident, factor);
    expect_pointwise(z, z, z, [&](Wide u, Wide /*same*/) { return u * Wide(factor); });
    if (turn % 5 == 4) z.resident.natural_order();
  }
  for (const Field& field : fields) field.check("complex work");
}

void real_work(const Lengths& lengths) {
  Field real(FFTLIFT_REAL, lengths, 1);
  Field padded(FFTLIFT_PADDED, lengths, 2);
  Field spectrum(FFTLIFT_COMPLEX, halved(lengths), 3);
  const Field weights(FFTLIFT_COMPLEX, halved(lengths), 4);
  axpby(padded, 2, padded, -1, real);
  r2c(padded, padded);
  r2c(real, spectrum);
  multiply(padded, padded, weights);
  axpby(spectrum, 1, weights, 0.01, padded);
  padded.check("a spectrum in place");
  c2r(padded, padded);
  c2r(spectrum, real);
  axpby(real, 1, real, 1, padded);
  real.check("a real field");
  padded.resident.overwrite(FFTLIFT_SPECTRAL);
  multiply(padded, weights, weights);
  padded.is_complex = true;
  padded.check("an overwritten array");
}

void arithmetic() {
  for (const Lengths& lengths : {Lengths{33, 34, 6}, {35, 32, 5}, {40, 36}, {5, 7, 9}, {300}}) {
    random_complex_work(lengths);
    real_work(lengths);
  }
}

// Only attaching and releasing may use the link.
void steady_loop() {
  Field real(FFTLIFT_REAL, {32, 32, 8}, 1);
  Field spectrum(FFTLIFT_COMPLEX, {32, 32, 5}, 2);
  const Field weights(FFTLIFT_REAL, {32, 32, 5}, 3);
  for (long turn = std::strtol(case_argument, nullptr, 10); turn > 0; --turn) {
    r2c(real, spectrum);
    multiply(spectrum, spectrum, weights);
    c2r(spectrum, real);
  }
  real.check("the loop");
}

// Each transform has several steps that write to the array.
void in_place_steps() {
  Field padded(FFTLIFT_PADDED, {32, 32}, 1);
  r2c(padded, padded);
  c2r(padded, padded);
  padded.check("a real array in place");
  Field rows(FFTLIFT_COMPLEX, {32, 8}, 2);
  c2c(rows, rows, FFTW_FORWARD, 1);
  rows.check("rows in place");
}

// Both were set up before CUDA, so they run after its own exit handlers.
void work_at_exit() {
  static std::optional<Field> field;
  static_cast<void>(std::atexit([] {
    c2c(*field, *field, FFTW_BACKWARD);
    fftlift::scale(field->resident, 1);
    field->check("an array at exit");
    std::puts("checked");
  }));
  field.emplace(FFTLIFT_COMPLEX, Lengths{32, 32}, 1);
  c2c(*field, *field, FFTW_FORWARD);
  // This one is freed while it is attached, so nothing may be written to it.
  void* gone = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::ptrdiff_t length = 512;
  expect(fftlift_attach(gone, FFTLIFT_REAL, 1, &length) + fftlift_scale(gone, 2, 0) == 0,
         "attaching");
  mprotect(gone, 4096, PROT_NONE);
}

// Transforms that reach only a part of an array, or an array that is not attached.
void mixed_arrays() {
  Field field(FFTLIFT_COMPLEX, {32, 32}, 1);
  c2c(field, field, FFTW_FORWARD);
  run_once(fftw_plan_dft_1d(32, as_complex(field.numbers) + 64, as_complex(field.numbers) + 64,
                            FFTW_FORWARD, FFTW_ESTIMATE));
  const std::vector<Wide> row = dft({&field.wanted[64], &field.wanted[96]}, {32}, FFTW_FORWARD);
  std::ranges::copy(row, &field.wanted[64]);
  c2c(field, field, FFTW_BACKWARD);

  std::vector<Number> plain(1024);
  auto* outside = reinterpret_cast<fftw_complex*>(plain.data());
  run_once(fftw_plan_dft_1d(1024, as_complex(field.numbers), outside, FFTW_FORWARD, FFTW_ESTIMATE));
  field.wanted = dft(field.wanted, {1024}, FFTW_FORWARD);
  expect_close({plain.begin(), plain.end()}, field.wanted, "a plain output");
  run_once(fftw_plan_dft_1d(1024, outside, as_complex(field.numbers), FFTW_FORWARD, FFTW_ESTIMATE));
  field.wanted = dft(field.wanted, {1024}, FFTW_FORWARD);
  c2c(field, field, FFTW_FORWARD);
  field.check("a plain input");

  field.numbers[6] = 1e9;
  field.wanted[3].real(1e9);
  field.resident.send();
  c2c(field, field, FFTW_FORWARD);
  field.resident.release();
  expect_close(field.on_host(), field.wanted, "a released array");
}

void misuse() {
  const Field real(FFTLIFT_REAL, {32, 32}, 1);
  const Field complex(FFTLIFT_COMPLEX, {32, 32}, 2);
  const Field other(FFTLIFT_REAL, {32, 33}, 3);
  void* r = real.resident.data();
  std::vector<double> plain(64);
  const Lengths lengths{8, 0, PTRDIFF_MAX, PTRDIFF_MAX};
  expect_status(fftlift_fetch(plain.data()), FFTLIFT_UNKNOWN_ARRAY, "no array is attached");
  expect_status(fftlift_attach(static_cast<double*>(r) + 5, FFTLIFT_REAL, 1, lengths.data()),
                FFTLIFT_OVERLAP, "overlaps");
  expect_status(fftlift_attach(nullptr, FFTLIFT_REAL, 1, lengths.data()), FFTLIFT_BAD_ARGUMENT,
                "null");
  expect_status(fftlift_attach(plain.data(), 3, 1, lengths.data()), FFTLIFT_BAD_ARGUMENT, "type");
  expect_status(fftlift_attach(plain.data(), FFTLIFT_REAL, 2, lengths.data()), FFTLIFT_BAD_ARGUMENT,
                "positive");
  expect_status(fftlift_attach(plain.data(), FFTLIFT_REAL, 2, &lengths[2]), FFTLIFT_BAD_ARGUMENT,
                "2^50");
  expect_status(fftlift_attach(plain.data(), FFTLIFT_REAL, 4, lengths.data()), FFTLIFT_BAD_ARGUMENT,
                "1 to 3");
  expect_status(fftlift_multiply(r, r, other.resident.data()), FFTLIFT_MISMATCH, "32x33");
  expect_status(fftlift_multiply(r, r, complex.resident.data()), FFTLIFT_MISMATCH,
                "complex result");
  expect_status(fftlift_scale(r, 1, 1), FFTLIFT_MISMATCH, "complex result");
  fftlift_job* job = nullptr;
  expect_status(fftlift_filter_rows(FFTLIFT_REAL, 2, 8, r, plain.data(), &plain[32], &job),
                FFTLIFT_OVERLAP, "attached");
  expect_status(fftlift_filter_rows(FFTLIFT_REAL, 2, 8, plain.data(), &plain[32], &plain[1], &job),
                FFTLIFT_OVERLAP, "overlaps");
  expect_status(fftlift_wait(job), FFTLIFT_BAD_ARGUMENT, "null");
  real.check("an array after errors");
}

// Run with FFTLIFT_GPU_MEMORY=1M.
void too_large() {
  std::vector<double> large(1 << 18);
  const std::ptrdiff_t length = std::ssize(large);
  expect_status(fftlift_attach(large.data(), FFTLIFT_REAL, 1, &length), FFTLIFT_NO_MEMORY,
                "allowed");
  // It fits, but its transform's work area does not.
  Field crowded(FFTLIFT_COMPLEX, {251, 251}, 1);
  c2c(crowded, crowded, FFTW_FORWARD);
  crowded.check("a transform with no room");
}

void expect_lost(Field& field) {
  expect_status(fftlift_fetch(field.numbers.data()), FFTLIFT_LOST, "");
  c2c(field, field, FFTW_FORWARD);
  expect(std::isnan(field.numbers[0]), "a transform of lost data looks like a result");
}

void out_of_reach() {
  Field moved_on(FFTLIFT_COMPLEX, {32, 32}, 1);
  Field fetched(FFTLIFT_COMPLEX, {32, 32}, 2);
  c2c(moved_on, moved_on, FFTW_FORWARD);
  const auto check_both = [&] {
    expect_lost(moved_on);
    c2c(fetched, fetched, FFTW_FORWARD);
    fetched.check("an array whose host copy was current");
  };
  const pid_t child = fork();
  if (child == 0) {
    check_both();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  expect(status == 0, "the child failed");
  if (void* device = dlopen(case_argument, RTLD_NOW | RTLD_NOLOAD);
      device != nullptr && *case_argument != '\0') {
    reinterpret_cast<void (*)()>(dlsym(device, "fftlift_sim_reset"))();
    return check_both();
  }
  moved_on.check("the parent's array");
}

template <class Element, class Real>
void filter(std::ptrdiff_t rows, std::ptrdiff_t length, long double tolerance) {
  const bool is_real = std::is_same_v<Element, Real>;
  const auto columns = static_cast<std::size_t>(length);
  const std::vector<Real> parts = noise<Real>(2 * (product({rows, length}) + columns));
  const auto* in = reinterpret_cast<const Element*>(parts.data());
  const auto* weights = reinterpret_cast<const std::complex<Real>*>(parts.data());
  std::vector<Wide> wanted = dft({in, in + rows * length}, {length}, FFTW_FORWARD);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::size_t k = i % columns;
    wanted[i] *=
        is_real && 2 * k > columns ? std::conj(Wide(weights[columns - k])) : Wide(weights[k]);
  }
  wanted = dft(wanted, {length}, FFTW_BACKWARD);
  for (Wide& value : wanted) value.imag(is_real ? 0 : value.imag());

  std::vector<Element> out(wanted.size());
  std::vector<Element> in_place(in, in + rows * length);
  {
    fftlift::RowFilter first(rows, length, in, weights, out.data());
    const fftlift::RowFilter second(rows, length, in_place.data(), weights, in_place.data());
    first.wait();
  }
  expect_close({out.begin(), out.end()}, wanted, "a filter", tolerance);
  expect_close({in_place.begin(), in_place.end()}, wanted, "a filter in place", tolerance);
}

void filters() {
  filter<std::complex<float>, float>(700, 256, 1e-6);
  filter<Number, double>(3, 33, 1e-14);
  filter<double, double>(1001, 100, 1e-14);
  filter<float, float>(5, 63, 1e-6);
}

}  // namespace

int main(int argc, char** argv) {
  Cases cases{{"arithmetic", arithmetic},     {"steady_loop", steady_loop},
              {"mixed_arrays", mixed_arrays}, {"misuse", misuse},
              {"too_large", too_large},       {"out_of_reach", out_of_reach},
              {"filters", filters},           {"in_place_steps", in_place_steps},
              {"work_at_exit", work_at_exit}};
  cases.merge(solver_cases());
  cases.merge(misuse_cases());
  try {
    if (argc > 2) case_argument = argv[2];
    cases.at(argc > 1 ? argv[1] : "")();
    return 0;
  } catch (const fftlift::Error& error) {
    std::printf("error %d: %s\n", error.status(), error.what());
    return 10 + error.status();
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
