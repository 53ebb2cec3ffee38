// The corners of FFTW's meaning.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cmath>

#include "cases.h"

namespace {

void non_hermitian_bins() {
  std::vector<float> spectrum(8194);
  std::vector<float> ones(8192);
  spectrum[0] = 1;
  spectrum[1] = 100;
  run_once(fftwf_plan_dft_c2r_1d(8192, as_complex(spectrum), ones.data(), quick));
  show("ones", ones);
  spectrum = noise<float>(8194);
  run_once(fftwf_plan_dft_c2r_3d(16, 16, 16, as_complex(spectrum), ones.data(), quick));
  show("cube", ones);
}

void paired_rows() {
  constexpr int length = 255;
  for (const float outlier : {NAN, 1e20F}) {
    std::vector<float> rows = noise<float>(4 * 256UL);
    std::vector<float> spectra(rows.size());
    rows[0] = outlier;
    run_once(fftwf_plan_many_dft_r2c(1, &length, 4, rows.data(), nullptr, 1, length,
                                     as_complex(spectra), nullptr, 1, 128, quick));
    show("others", &spectra[256], 3 * 256UL);
    run_once(fftwf_plan_many_dft_c2r(1, &length, 4, as_complex(spectra), nullptr, 1, 128,
                                     rows.data(), nullptr, 1, length, quick));
    show("others", &rows[length], 3UL * length);
  }
}

void kept_input() {
  std::vector<double> in = noise(600);
  std::vector<double> out(600);
  run_once(fftw_plan_dft_2d(10, 12, as_complex(in), as_complex(out), FFTW_FORWARD, quick));
  run_once(fftw_plan_dft_r2c_2d(10, 12, in.data(), as_complex(out), quick));
  run_once(fftw_plan_dft_c2r_1d(128, as_complex(in), out.data(), quick | FFTW_PRESERVE_INPUT));
  state("kept", in == noise(600) ? 1 : 0);
  show("out", out);
}

void null_plans() {
  std::vector<double> in(600);
  std::vector<double> out(600);
  const auto refused = [](const char* label, fftw_plan plan) {
    state(label, plan == nullptr ? 1 : 0);
    fftw_destroy_plan(plan);
  };
  const int length = 8;
  for (const unsigned rigor : {quick, FFTW_MEASURE}) {
    refused("preserve",
            fftw_plan_dft_c2r_2d(10, 12, as_complex(in), out.data(), rigor | FFTW_PRESERVE_INPUT));
    refused("zero", fftw_plan_dft_1d(0, as_complex(in), as_complex(out), FFTW_FORWARD, rigor));
    refused("negative",
            fftw_plan_dft_2d(4, -4, as_complex(in), as_complex(out), FFTW_FORWARD, rigor));
    refused("rank",
            fftw_plan_dft(-1, &length, as_complex(in), as_complex(out), FFTW_FORWARD, rigor));
    refused("howmany", fftw_plan_many_dft(1, &length, -1, as_complex(in), nullptr, 1, 8,
                                          as_complex(out), nullptr, 1, 8, FFTW_FORWARD, rigor));
    refused("in_place", fftw_plan_many_dft(1, &length, 3, as_complex(in), nullptr, 1, 8,
                                           as_complex(in), nullptr, 2, 20, FFTW_FORWARD, rigor));
  }
  Impulse after;
  state("right", after.is_right() ? 1 : 0);
}

void overflowing_sizes() {
  std::vector<double> in(16);
  std::vector<double> out(16);
  const fftw_iodim64 row{4, 1, 1};
  const std::array<fftw_iodim64, 2> batch{{{PTRDIFF_MAX / 2, 0, 4}, {PTRDIFF_MAX / 2, 0, 8}}};
  fftw_plan plan = fftw_plan_guru64_dft(1, &row, 2, batch.data(), as_complex(in), as_complex(out),
                                        FFTW_FORWARD, quick);
  state("planned", plan != nullptr ? 1 : 0);
  fftw_destroy_plan(plan);
}

void null_embeds() {
  const int length = 4;
  std::vector<double> in{2, 9, 3, 9, -1, 9, 4, 9, 7, 9, -21, 9, 11, 9, 1, 9};
  std::vector<double> out(24, 5.0);
  run_once(fftw_plan_many_dft_r2c(1, &length, 2, in.data(), nullptr, 2, 8, as_complex(out), nullptr,
                                  2, 6, quick));
  show("strided", out);
  const std::array lengths{5, 6};
  std::vector<double> padded = noise(80);
  run_once(fftw_plan_many_dft_r2c(2, lengths.data(), 2, padded.data(), nullptr, 1, 40,
                                  as_complex(padded), nullptr, 1, 20, quick));
  show("padded", padded);
}

void odd_strides() {
  std::vector<double> in = noise(400);
  std::vector<double> out = noise(400, 2);
  const auto transform = [&](const char* label, std::vector<fftw_iodim> dims,
                             std::vector<fftw_iodim> batch, int sign = FFTW_FORWARD) {
    run_once(fftw_plan_guru_dft(static_cast<int>(dims.size()), dims.data(),
                                static_cast<int>(batch.size()), batch.data(), as_complex(in) + 100,
                                as_complex(out) + 100, sign, quick));
    show(label, out);
  };
  transform("negative", {{10, -1, -2}}, {{3, 20, -20}});
  transform("repeated", {{10, 1, 1}}, {{3, 0, 10}});
  transform("constant", {{10, 0, 1}}, {});
  transform("overlapping", {{16, 1, 1}}, {{5, 4, 16}});
  transform("transpose", {}, {{4, 1, 5}, {5, 4, 1}});
  transform("nothing", {{16, 1, 1}}, {{0, 16, 16}});
  transform("any_sign", {{16, 1, 1}}, {}, 0);
  transform("any_sign", {{16, 1, 1}}, {}, -7);
  const fftw_iodim pairs{50, 2, 2};
  const fftw_iodim planes{50, 1, 1};
  run_once(fftw_plan_guru_split_dft(1, &pairs, 0, nullptr, &in[1], in.data(), &out[1], out.data(),
                                    quick));
  show("swapped", out);
  run_once(fftw_plan_guru_split_dft(1, &planes, 0, nullptr, &in[50], in.data(), &out[50],
                                    out.data(), quick));
  show("swapped", out);
}

void other_arrays_than_planned() {
  std::vector<double> in = noise(260);
  std::vector<double> out(260);
  fftw_complex* gone = fftw_alloc_complex(256);
  fftw_plan plan =
      fftw_plan_dft_1d(128, gone, gone + 128, FFTW_FORWARD, FFTW_MEASURE | FFTW_UNALIGNED);
  fftw_free(gone);
  fftw_execute_dft(plan, as_complex(&in[1]), as_complex(&out[1]));
  fftw_destroy_plan(plan);
  show("unaligned", out);

  // As bart does it: planned in place on nothing, smallest stride first, with idle batch axes.
  std::vector<float> image = noise<float>(2 * 8UL * 6 * 4);
  std::vector<float> spectrum(image.size());
  const std::array<fftw_iodim64, 3> dims{{{8, 1, 1}, {6, 8, 8}, {4, 48, 48}}};
  const std::vector<fftw_iodim64> idle(13, {1, 0, 0});
  fftwf_plan on_null =
      fftwf_plan_guru64_dft(3, dims.data(), 13, idle.data(), nullptr, nullptr, FFTW_FORWARD, quick);
  fftwf_execute_dft(on_null, as_complex(image), as_complex(spectrum));
  fftwf_destroy_plan(on_null);
  show("spectrum", spectrum);
  show("image", image);
}

void reused_handles() {
  std::vector<double> in = noise(256);
  std::vector<double> out(256);
  for (int length = 60; length < 66; ++length) {
    run_once(fftw_plan_dft_1d(length, as_complex(in), as_complex(out), FFTW_FORWARD, quick));
    const fftw_iodim copy{length, 1, 2};
    show("transform", out);
    run_once(fftw_plan_guru_r2r(0, nullptr, 1, &copy, in.data(), out.data(), nullptr, quick));
    show("copy", out);
  }
}

// Each plan is like the last, but for other arrays. From the third on, they run in a child process.
void plan_for_each_call() {
  std::vector<double> all = noise(8 * 64UL);
  for (std::size_t turn = 0; turn < 4; ++turn) {
    if (turn == 2 && (std::fflush(stdout) != 0 || fork() != 0)) {
      wait(nullptr);
      return;
    }
    double* in = &all[turn * 128];
    double* out = in + 64;
    run_once(fftw_plan_dft_1d(30, as_complex(in), as_complex(out), FFTW_FORWARD, quick));
    run_once(fftw_plan_dft_r2c_1d(40, out, as_complex(in), quick));
    run_once(fftw_plan_r2r_1d(50, in, in, FFTW_DHT, quick));
    run_once(fftw_plan_dft_c2r_1d(36, as_complex(in), in, quick));
    show("all", all);
  }
  fftw_cleanup();
}

// Needs FFTW 3.3.11.
void copied_plan() {
  const auto copy_plan =
      reinterpret_cast<fftw_plan (*)(fftw_plan)>(dlsym(RTLD_DEFAULT, "fftw_copy_plan"));
  Impulse arrays;
  fftw_plan copy = nullptr;
  {
    const Impulse original;
    copy = copy_plan(original.plan());
  }
  state("right", arrays.is_right(copy) ? 1 : 0);
  fftw_destroy_plan(copy);
}

bool has_wisdom(int length, unsigned rigor) {
  std::vector<double> in = noise(2 * static_cast<std::size_t>(length));
  std::vector<double> out(in.size());
  fftw_plan plan = fftw_plan_dft_1d(length, as_complex(in), as_complex(out), FFTW_FORWARD,
                                    rigor | FFTW_WISDOM_ONLY);
  state("untouched", in == noise(in.size()) ? 1 : 0);
  if (plan != nullptr) run_once(plan);
  show("out", out);
  return plan != nullptr;
}

void save_wisdom() {
  std::vector<double> in(192);
  std::vector<double> out(192);
  state("before", has_wisdom(96, FFTW_MEASURE) ? 1 : 0);
  run_once(fftw_plan_dft_1d(96, as_complex(in), as_complex(out), FFTW_FORWARD, FFTW_MEASURE));
  run_once(fftw_plan_dft_1d(90, as_complex(in), as_complex(out), FFTW_FORWARD, quick));
  state("saved", fftw_export_wisdom_to_filename(case_argument));
}

void load_wisdom() {
  state("loaded", fftw_import_wisdom_from_filename(case_argument));
  state("measured", has_wisdom(96, FFTW_MEASURE) ? 1 : 0);
  state("patient", has_wisdom(96, FFTW_PATIENT) ? 1 : 0);
  state("estimated", has_wisdom(90, FFTW_MEASURE) ? 1 : 0);
  fftw_forget_wisdom();
  state("forgotten", has_wisdom(96, FFTW_MEASURE) ? 1 : 0);
}

// FFTW comes back into its own API from each of these.
void services() {
  state("threads", fftw_init_threads());
  fftw_plan_with_nthreads(2);
  state("count", fftw_planner_nthreads());
  fftw_complex* array = fftw_alloc_complex(32UL * 32 * 32);
  state("alignment", fftw_alignment_of(array[0]));
  std::ranges::copy(noise(2UL * 32 * 32 * 32), array[0]);
  fftw_plan plan = fftw_plan_dft_3d(32, 32, 32, array, array, FFTW_FORWARD, quick);
  std::array<double, 3> operations{};
  fftw_flops(plan, operations.data(), &operations[1], &operations[2]);
  state("flops", std::lround(operations[0] + operations[1] + operations[2]));
  char* text = fftw_sprint_plan(plan);
  state("description", static_cast<long>(std::string(text).size()));
  std::free(text);
  run_once(plan);
  show("cube", array[0], 2000);
  fftw_free(array);
  fftw_cleanup_threads();
}

void version() { std::printf("exact version %s %s\n", fftw_version, fftwf_version); }

void wider_precisions() {
  std::vector<long double> numbers = noise<long double>(64);
  fftwl_plan plan = fftwl_plan_r2r_1d(64, numbers.data(), numbers.data(), FFTW_DHT, quick);
  fftwl_execute(plan);
  fftwl_destroy_plan(plan);
  show("long", numbers);
#if defined(WITH_QUAD) && !defined(__clang__)
  std::vector<__float128> quads(numbers.begin(), numbers.end());
  fftwq_plan quad = fftwq_plan_r2r_1d(64, quads.data(), quads.data(), FFTW_DHT, quick);
  fftwq_execute(quad);
  fftwq_destroy_plan(quad);
  show("quad", quads);
#endif
}

// Such as "2 40 40" for two arrays of 40x40, and "-2 40 40" for the same in place.
void one_shape() {
  std::array<int, 3> numbers{};
  char* text = const_cast<char*>(case_argument);
  for (int& number : numbers) number = static_cast<int>(std::strtol(text, &text, 10));
  const int size = numbers[1] * numbers[2];
  const int howmany = std::abs(numbers[0]);
  std::vector<double> in = noise(2 * static_cast<std::size_t>(howmany * size));
  std::vector<double> out(in.size());
  std::vector<double>& result = numbers[0] < 0 ? in : out;
  fftw_plan plan = fftw_plan_many_dft(2, &numbers[1], howmany, as_complex(in), nullptr, 1, size,
                                      as_complex(result), nullptr, 1, size, FFTW_FORWARD, quick);
  fftw_execute(plan);
  run_once(plan);
  std::vector<double> folded(97);
  for (std::size_t i = 0; i < result.size(); ++i) folded[i % folded.size()] += result[i];
  show("folded", folded);
}

}  // namespace

Cases semantics_cases() {
  return {{"non_hermitian_bins", non_hermitian_bins},
          {"paired_rows", paired_rows},
          {"kept_input", kept_input},
          {"null_plans", null_plans},
          {"overflowing_sizes", overflowing_sizes},
          {"null_embeds", null_embeds},
          {"odd_strides", odd_strides},
          {"other_arrays_than_planned", other_arrays_than_planned},
          {"reused_handles", reused_handles},
          {"plan_for_each_call", plan_for_each_call},
          {"copied_plan", copied_plan},
          {"save_wisdom", save_wisdom},
          {"load_wisdom", load_wisdom},
          {"services", services},
          {"version", version},
          {"wider_precisions", wider_precisions},
          {"one_shape", one_shape}};
}
