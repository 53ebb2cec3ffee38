// `fftlift doctor PROGRAM`: which of a program's transforms fftlift would see, from its files
// alone.
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/executable.h"
#include "core/text.h"

namespace fftlift::cli {
namespace {

namespace fs = std::filesystem;

// One way of doing transforms, and how a file shows it.
struct Sign {
  bool (*shows)(const Executable& file);
  bool is_seen;
  const char* meaning;
  const char* remedy = nullptr;
};

bool imports_any(const Executable& file, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return file.imports(prefix); });
}

bool calls_fftw(const Executable& file) {
  return imports_any(file, {"fftw_execute", "fftwf_execute", "dfftw_execute", "sfftw_execute"});
}

// The start of what FFTW prints for a Cooley-Tukey step.
bool has_fftw_inside(const Executable& file) { return file.contains("(dft-ct-%s/"); }

bool opens_fftw(const Executable& file) {
  return file.contains("libfftw3") && file.imports("dlopen") &&
         !imports_any(file, {"fftw", "dfftw_", "sfftw_"}) && !has_fftw_inside(file);
}

bool uses_dfti(const Executable& file) {
  return file.contains("DftiComputeForward") || file.contains("dfti_compute_forward");
}

constexpr std::array signs{
    Sign{calls_fftw, true, "calls FFTW's interface in a shared library"},
    Sign{opens_fftw, true, "seems to load FFTW while it runs"},
    Sign{[](const Executable& file) { return file.exports("Py_RunMain"); }, false,
         "runs Python, whose NumPy, SciPy and most builds of pyFFTW call no shared FFTW",
         "start the script with `python -m fftlift`, which sees all three"},
    Sign{has_fftw_inside, false, "has FFTW linked into it statically",
         "link it again, with -lfftlift or the shared -lfftw3 in place of libfftw3.a"},
    Sign{uses_dfti, false, "uses MKL's own FFT interface (DFTI), or has MKL linked statically",
         "build it with its FFTW option, against a shared FFTW or a shared MKL"},
    Sign{[](const Executable& file) {
           return imports_any(file, {"fftw_mpi_plan", "fftwf_mpi_plan"});
         },
         true, "makes fftw_mpi plans in a shared library"},
    Sign{[](const Executable& file) { return file.contains("mpi-transpose-alltoall"); }, false,
         "has fftw_mpi linked into it statically",
         "link it again, with the shared -lfftw3_mpi in place of libfftw3_mpi.a"},
    Sign{[](const Executable& file) {
           return imports_any(file, {"fftwl_execute", "fftwq_execute", "lfftw_execute"});
         },
         false, "has long double or quad transforms, which stay on FFTW",
         "choose double precision where it is enough"},
    Sign{[](const Executable& file) { return imports_any(file, {"cufftExec", "cufftXtExec"}); },
         false, "calls cuFFT itself", "none is needed: those transforms are on the GPU already"}};

// The FFT libraries themselves say nothing of what the program does.
bool is_fft_library(std::string_view name) {
  return std::ranges::any_of(std::array{"libfftw", "libmkl_", "libfftlift", "libcufft"},
                             [&](const char* start) { return name.starts_with(start); });
}

void print_finding(const char* verdict, const fs::path& file, std::string_view meaning,
                   const char* remedy = nullptr) {
  fmt::print("{:<7} {} {}\n", verdict, file.filename().string(), meaning);
  if (remedy != nullptr) fmt::print("{:<7} remedy: {}\n", "", remedy);
}

// Returns whether any of its transforms would be seen.
bool print_signs(const fs::path& path) {
  const Executable file(path);
  bool is_seen = false;
  for (const Sign& sign : signs) {
    if (!sign.shows(file)) continue;
    print_finding(sign.is_seen ? "seen" : "unseen", path, sign.meaning, sign.remedy);
    is_seen = is_seen || sign.is_seen;
  }
  return is_seen;
}

fs::path program_file(std::string_view command) {
  fs::path path = find_on_path(command);
  if (std::error_code ignored; is_regular_file(path, ignored)) return path;
  throw BadInput(fs::is_regular_file(command)
                     ? fmt::format("'{0}' is not on PATH: write ./{0}", command)
                     : fmt::format("there is no program '{}'", command));
}

// That of "#!/bin/sh" or "#!/usr/bin/env python3", or else the file itself.
fs::path interpreter_of(const fs::path& path) {
  const Executable file(path);
  const std::string_view text = file.bytes();
  if (!text.starts_with("#!")) return path;
  for (const fs::path word : split(text.substr(2, text.find('\n') - 2), " \t")) {
    if (word.empty() || word.filename() == "env" || word.native().starts_with('-')) continue;
    print_finding("note", path, "is a script, so this looks at its interpreter, " + word.string());
    return program_file(word.native());
  }
  return path;
}

}  // namespace

int inspect(const std::string& command) {
  const fs::path program = interpreter_of(program_file(command));
  if (!Executable(program).is_elf())
    throw BadInput(fmt::format("'{}' is not a readable 64-bit Linux program", program.string()));
  bool is_seen = print_signs(program);
  for (const auto& [name, path] : needed_libraries(program)) {
    if (path.empty()) {
      print_finding("note", name, "is not found, so it is not looked at",
                    "load the program's modules, or set LD_LIBRARY_PATH");
    } else if (name.starts_with("libcufftw")) {
      print_finding("note", name, "is NVIDIA's stand-in for FFTW", "link to -lfftlift instead");
    } else if (!is_fft_library(name)) {
      is_seen = print_signs(path) || is_seen;
    }
  }
  if ((status(program).permissions() & (fs::perms::set_uid | fs::perms::set_gid)) !=
      fs::perms::none) {
    print_finding("note", program, "is setuid or setgid, so the loader may ignore the preload",
                  "run a copy without that bit, or link it to -lfftlift");
  }
  fmt::print("{}\n",
             is_seen ? "fftlift would see its FFTW calls. `fftlift run --summary` shows "
                       "whether they are large enough to gain."
                     : "These files have no FFTW call that fftlift would see. Modules and "
                       "commands that it starts later may: `fftlift run --summary` shows those.");
  return is_seen ? 0 : 1;
}

}  // namespace fftlift::cli
