#include "support/setup.h"

#include "core/text.h"
#include "system/mappings.h"

namespace fftlift::test {

bool on_cuda() { return environment("FFTLIFT_TEST_DEVICE") == "cuda"; }

bool is_brief() { return environment("FFTLIFT_TEST_BRIEF") == "1"; }

std::filesystem::path build_folder() { return library_folder().parent_path(); }

std::string sim_path() { return library_folder() / "libfftlift_sim.so"; }

unsigned test_seed() {
  return static_cast<unsigned>(parse_integer(environment("FFTLIFT_TEST_SEED")).value_or(1));
}

Options options_for(int count) {
  Options options{.mode = Mode::gpu, .threads = 3, .backend = on_cuda() ? "" : sim_path()};
  for (int i = 0; i < count; ++i) {
    options.devices.push_back(static_cast<DeviceId>(on_cuda() ? 0 : (i + count / 2) % count));
  }
  return options;
}

ScopedEnvironment::ScopedEnvironment(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    const char* old = std::getenv(name.c_str());
    before_[name] = old == nullptr ? std::nullopt : std::optional<std::string>(old);
    setenv(name.c_str(), value.c_str(), 1);
  }
}

ScopedEnvironment::~ScopedEnvironment() {
  for (const auto& [name, value] : before_) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "fftlift-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no temporary folder");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace fftlift::test
