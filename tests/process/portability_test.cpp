// One build serves any FFTW, and whichever CUDA the machine has.
#include <boost/test/data/test_case.hpp>

#include "support/same_as_plain.h"
#include "system/files.h"

namespace fftlift::test {
namespace {

namespace fs = std::filesystem;

std::string mkl() { return std::string(environment("FFTLIFT_TEST_MKL")); }
std::string older_fftw() { return std::string(environment("FFTLIFT_TEST_OLDER_FFTW")); }

// versions.c as a program, as a library of one, and as a module that one opens.
void expect_own_strings_and_functions(const std::string& folder, Command libraries) {
  const std::string source = FFTLIFT_PROGRAMS "/versions.c";
  const TemporaryFolder out;
  const Variables variables{{"LD_LIBRARY_PATH", folder}};
  libraries.insert(libraries.begin(), {source, "-L", folder, "-ldl"});
  const auto build = [&](const std::string& name, Command flags) {
    flags.insert(flags.end(), {"-o", out / name, "-Wl,--no-as-needed,--allow-shlib-undefined"});
    flags.append_range(libraries);
    compile(flags);
  };
  build("program", {"-DAS_PROGRAM", "-fPIE", "-pie"});
  build("library.so", {"-shared", "-fPIC"});
  replace_file(out / "user.c", "int tell_versions(void); int main() { return tell_versions(); }");
  compile({out / "user.c", out / "library.so", "-o", out / "user", "-Wl,--allow-shlib-undefined"});
  replace_file(out / "opener.c", R"(#include <dlfcn.h>
    int main(int count, char** words) {
      return ((int (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "tell_versions"))();
    })");
  compile({out / "opener.c", "-o", out / "opener", "-ldl"});
  for (const char* name : {"program", "user", "opener"})
    expect_all_lifted(expect_same({out / name, out / "library.so"}, variables));

  if (folder == fs::path(mkl()).parent_path()) return;
  const std::string own = build_folder() / "lib";
  libraries = {source, "-L", own, "-Wl,-rpath," + own, "-lfftlift", "-ldl"};
  build("relinked", {"-DAS_PROGRAM", "-fPIE", "-pie"});
  build("relinked.so", {"-shared", "-fPIC"});
  const std::string plain = run({out / "program"}, variables).out;
  for (const char* name : {"relinked", "opener"}) {
    const Finished lifted = run({out / name, out / "relinked.so"}, on_device(variables));
    BOOST_TEST(lifted.out == plain);
    expect_all_lifted(lifted);
  }
}

void expect_own_strings_and_functions(const std::string& folder) {
  expect_own_strings_and_functions(folder, {"-lfftw3_threads", "-lfftw3", "-lfftw3f"});
}

// An installed fftlift with both plug-ins, on a machine whose driver and cuFFT are mocks.
class Cluster {
 public:
  Cluster() {
    for (const char* file : {"bin/fftlift", "lib/libfftlift.so.0"})
      copy(build_folder() / file, fs::path("fftlift") / file);
    for (const char* file : {"libfftlift_cuda12.so", "libfftlift_cuda13.so"})
      copy(program("mock") / fs::path(file), fs::path("fftlift/lib") / file);
    copy(program("mock/libcuda.so.1"), "driver/libcuda.so.1");
  }

  std::string operator/(const std::string& name) const { return root_ / name; }

  // Returns where it now is.
  [[nodiscard]] std::string add_cufft(const std::string& folder, int cuda) const {
    const std::string name = cuda == 12 ? "libcufft.so.11" : "libcufft.so.12";
    copy(program("mock/" + std::to_string(cuda) + "/" + name), fs::path(folder) / name);
    return root_ / (folder + "/" + name);
  }

  [[nodiscard]] Finished fftlift(Command command, int driver, Variables variables = {}) const {
    command.insert(command.begin(), root_ / "fftlift/bin/fftlift");
    variables["LD_LIBRARY_PATH"] += ":" + root_ / "driver";
    variables.insert({{"MOCK_DRIVER_VERSION", std::to_string(driver)},
                      {"MOCK_SIMULATED_DEVICE", sim_path()},
                      {"HOME", root_ / "home"},
                      {"CUDA_HOME", ""},
                      {"CUDA_PATH", ""},
                      {"CONDA_PREFIX", ""}});
    return run(command, variables);
  }

 private:
  void copy(const fs::path& file, const fs::path& place) const {
    fs::create_directories((root_.path() / place).parent_path());
    fs::copy_file(file, root_.path() / place);
  }

  TemporaryFolder root_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(any_fftw, *needs_no_sanitizer())

BOOST_AUTO_TEST_CASE(that_of_the_build) {
  expect_own_strings_and_functions(fs::path(std::array{FFTLIFT_FFTW_LIBRARIES}[0]).parent_path());
}

BOOST_AUTO_TEST_CASE(fftw_3_3_8,
                     *needs("FFTLIFT_TEST_OLDER_FFTW", [] { return !older_fftw().empty(); })) {
  expect_own_strings_and_functions(older_fftw());
  for (const char* name : {"double_planners", "float_planners"})
    expect_all_lifted(expect_same(cases(name), {{"LD_LIBRARY_PATH", older_fftw()}}));
}

BOOST_AUTO_TEST_CASE(fftw_3_3_11,
                     *needs("FFTLIFT_TEST_NEWER_FFTW", [] { return !newer_fftw().empty(); })) {
  expect_own_strings_and_functions(newer_fftw());
}

BOOST_AUTO_TEST_CASE(mkls_wrappers, *needs("FFTLIFT_TEST_MKL", [] { return !mkl().empty(); })) {
  expect_own_strings_and_functions(fs::path(mkl()).parent_path(), {mkl()});
}

BOOST_AUTO_TEST_CASE(a_program_without_fftw_finds_none) {
  const TemporaryFolder out;
  replace_file(out / "probe.c", R"(#include <dlfcn.h>
    void fftw_execute(void*) __attribute__((weak));
    extern const char fftw_version[] __attribute__((weak));
    int main() {
      return fftw_execute || fftw_version || dlsym(0, "fftwf_malloc") || dlsym(0, "fftw_cc");
    })");
  compile({out / "probe.c", "-fPIE", "-pie", "-o", out / "probe", "-ldl"});
  BOOST_TEST(run({out / "probe"}, preloaded(on_device())).status == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(any_cuda, *needs_no_sanitizer())

BOOST_AUTO_TEST_CASE(cufft_is_found_where_users_have_it) {
  const std::vector<std::array<std::string, 3>> places{
      {"LD_LIBRARY_PATH", "module [12]", ""},
      {"CUDA_HOME", "toolkit", "/lib64"},
      {"CUDA_PATH", "toolkit", "/lib"},
      {"CONDA_PREFIX", "conda", "/lib"},
      {"CONDA_PREFIX", "conda", "/lib/python3.12/site-packages/nvidia/cufft/lib"},
      {"VIRTUAL_ENV", "venv", "/lib/python3.14/site-packages/nvidia/cufft/lib"},
      {"HOME", "home", "/.local/lib/python3.10/site-packages/nvidia/cufft/lib"},
      {"UNUSED", "fftlift", "/lib"}};
  for (const auto& [variable, folder, within] : places) {
    const Cluster cluster;
    const std::string cufft = cluster.add_cufft(folder + within, 12);
    const Variables variables{{variable, cluster / folder}};
    const Finished doctor = cluster.fftlift({"doctor"}, 12040, variables);
    BOOST_TEST((doctor.status == 0 && doctor.says("libfftlift_cuda12.so, with " + cufft)),
               doctor.out);
    const Finished job = cluster.fftlift({"run", "--mode", "gpu", program("cases"), "null_embeds"},
                                         12040, variables);
    BOOST_TEST(job.total(&ProblemReport::gpu_executes) > 0, cufft << job.err);
  }
}

BOOST_AUTO_TEST_CASE(the_first_that_the_driver_can_run_is_taken) {
  const Cluster cluster;
  const std::string newer = cluster.add_cufft("module", 13);
  const std::string older = cluster.add_cufft("toolkit/lib64", 12);
  const Variables both{{"LD_LIBRARY_PATH", cluster / "module"}, {"CUDA_HOME", cluster / "toolkit"}};
  BOOST_TEST(cluster.fftlift({"doctor"}, 13000, both).says("cuda13.so, with " + newer));
  BOOST_TEST(cluster.fftlift({"doctor"}, 12080, both).says("cuda12.so, with " + older));
  replace_file(newer, "not a library");
  BOOST_TEST(cluster.fftlift({"doctor"}, 13000, both).says("cuda12.so, with " + older));
}

BOOST_AUTO_TEST_CASE(what_is_missing_is_named_and_the_program_runs) {
  const Cluster cluster;
  const auto expect = [&](int driver, const std::string& message) {
    const Finished doctor = cluster.fftlift({"doctor"}, driver);
    BOOST_TEST((doctor.status == 1 && doctor.says(message)), doctor.out);
    const Finished job =
        cluster.fftlift({"run", "--mode", "gpu", program("cases"), "null_embeds"}, driver);
    BOOST_TEST((job.out == run(cases("null_embeds")).out && job.says(message)), job.err);
  };
  expect(11080, "the NVIDIA driver is for CUDA 11, and this build of fftlift needs 12");
  expect(0, "stubs folder");
  if (cluster.fftlift({"doctor"}, 12040).says("cuda12.so, with /usr"))
    return;  // this machine has it
  expect(12040, "cuFFT was not found: this driver needs libcufft.so.11 from CUDA 12");
  replace_file(cluster.add_cufft("fftlift/lib", 12), "not a library");
  expect(12040, "libcufft.so.11: file too short");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
