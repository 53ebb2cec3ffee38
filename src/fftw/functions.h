// The functions that fftlift looks up in the real FFTW.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "core/scalars.h"

namespace fftlift::fftw {

// Without their prefixes. Those of the legacy Fortran API end in an underscore.
// clang-format off
inline constexpr auto function_names = std::to_array<std::string_view>({
    "execute", "execute_dft", "execute_dft_r2c", "execute_dft_c2r", "execute_r2r",
    "execute_split_dft", "execute_split_dft_r2c", "execute_split_dft_c2r",
    "plan_dft", "plan_dft_1d", "plan_dft_2d", "plan_dft_3d", "plan_many_dft",
    "plan_dft_r2c", "plan_dft_r2c_1d", "plan_dft_r2c_2d", "plan_dft_r2c_3d", "plan_many_dft_r2c",
    "plan_dft_c2r", "plan_dft_c2r_1d", "plan_dft_c2r_2d", "plan_dft_c2r_3d", "plan_many_dft_c2r",
    "plan_r2r", "plan_r2r_1d", "plan_r2r_2d", "plan_r2r_3d", "plan_many_r2r",
    "plan_guru_dft", "plan_guru_dft_r2c", "plan_guru_dft_c2r", "plan_guru_r2r",
    "plan_guru_split_dft", "plan_guru_split_dft_r2c", "plan_guru_split_dft_c2r",
    "plan_guru64_dft", "plan_guru64_dft_r2c", "plan_guru64_dft_c2r", "plan_guru64_r2r",
    "plan_guru64_split_dft", "plan_guru64_split_dft_r2c", "plan_guru64_split_dft_c2r",
    "copy_plan", "destroy_plan", "cleanup", "set_timelimit", "set_planner_hooks",
    "forget_wisdom", "export_wisdom", "export_wisdom_", "export_wisdom_to_file",
    "export_wisdom_to_filename", "export_wisdom_to_string",
    "import_system_wisdom", "import_wisdom", "import_wisdom_", "import_wisdom_from_file",
    "import_wisdom_from_filename", "import_wisdom_from_string",
    "print_plan", "print_plan_", "fprint_plan", "sprint_plan", "flops", "cost", "estimate_cost",
    "malloc", "alloc_real", "alloc_complex", "free", "alignment_of",
    // These three are strings.
    "version", "cc", "codelet_optim",
    // The rest are in a threads library.
    "init_threads", "cleanup_threads", "plan_with_nthreads", "planner_nthreads",
    "make_planner_thread_safe", "threads_set_callback"});
// clang-format on

// A place in that list.
enum class Function : std::uint8_t {};

// Past the end of the list if there is none.
constexpr Function find_function(std::string_view name) {
  return static_cast<Function>(std::ranges::find(function_names, name) - function_names.begin());
}

constexpr std::size_t index_of(Function function) { return static_cast<std::size_t>(function); }

consteval Function function_named(std::string_view name) {
  return find_function(function_names.at(index_of(find_function(name))));
}

constexpr bool is_for_threads(Function function) {
  return function >= function_named("init_threads");
}

// "fftw" or "fftwf".
constexpr std::string_view prefix_of(Precision precision) {
  return precision == Precision::f32 ? "fftwf" : "fftw";
}

inline std::string symbol_of(Precision precision, std::string_view name) {
  const std::string_view fortran = precision == Precision::f32 ? "sfftw" : "dfftw";
  return std::string(name.ends_with('_') ? fortran : prefix_of(precision)).append("_").append(name);
}

}  // namespace fftlift::fftw
