// Which device the suite runs on: FFTLIFT_TEST_DEVICE is sim (the default) or cuda.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "core/options.h"

namespace fftlift::test {

bool on_cuda();
// FFTLIFT_TEST_BRIEF=1 does less of the same, for slow builds.
bool is_brief();
std::filesystem::path build_folder();
std::string sim_path();
// FFTLIFT_TEST_SEED draws other problems.
unsigned test_seed();

// In gpu mode, on `count` simulated devices in a shuffled order, or on one real one listed so
// often.
Options options_for(int count = 1);

using Variables = std::map<std::string, std::string>;

class ScopedEnvironment {
 public:
  explicit ScopedEnvironment(const Variables& variables);
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment();

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace fftlift::test
