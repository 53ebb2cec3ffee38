#include "process/descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "core/text.h"

namespace fftlift {
namespace {

struct DriverDescriptors {
  const DriverDescriptors* earlier;  // which other threads may still be reading
  std::vector<KnownDescriptor> all{};
};

std::atomic<const DriverDescriptors*> driver{nullptr};

}  // namespace

KnownDescriptor::KnownDescriptor(int number) : number_(number) {
  if (struct stat status{}; number >= 0 && fstat(number, &status) == 0) {
    device_ = status.st_dev;
    inode_ = status.st_ino;
  }
}

bool KnownDescriptor::is_intact() const {
  const KnownDescriptor now(number_);
  return inode_ != 0 && now.device_ == device_ && now.inode_ == inode_;
}

LowDescriptorsTaken::LowDescriptorsTaken() {
  constexpr int lowest_free = 10;
  placeholders_.reserve(lowest_free);
  // Reading or writing such a descriptor fails as on a closed one.
  for (int number = 0; (number = open("/proc/self/task", O_PATH | O_CLOEXEC)) >= 0;) {
    if (number >= lowest_free || std::ssize(placeholders_) == lowest_free) {
      close(number);
      break;
    }
    placeholders_.emplace_back(number);
  }
}

LowDescriptorsTaken::~LowDescriptorsTaken() {
  for (const KnownDescriptor& placeholder : placeholders_) {
    if (placeholder.is_intact()) close(placeholder.number());
  }
}

void note_driver_descriptors() {
  auto noted = std::make_unique<DriverDescriptors>(DriverDescriptors{driver});
  std::error_code ignored;
  for (const auto& link : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const std::string file = std::filesystem::read_symlink(link, ignored);
    // The simulated device has a memfd in place of the driver's files.
    if (file.starts_with("/dev/nvidia") || file.starts_with("/memfd:nvidia")) {
      noted->all.emplace_back(parse_integer(link.path().filename().native()).value_or(-1));
    }
  }
  // The driver opens its control files first and keeps them. Later ones come and go.
  constexpr std::size_t control_files = 2;
  noted->all.resize(std::min(noted->all.size(), control_files));
  driver = noted.release();
}

bool driver_descriptors_are_intact() {
  const DriverDescriptors* noted = driver;
  return noted == nullptr || std::ranges::all_of(noted->all, &KnownDescriptor::is_intact);
}

}  // namespace fftlift
