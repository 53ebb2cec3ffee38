#include "process/resource_limits.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include "core/text.h"
#include "system/host.h"

namespace fftlift {
namespace {

// Each is about four times what CUDA takes on a machine with one GPU.
constexpr Bytes addresses_for_cuda = 64_GiB;
constexpr rlim_t descriptors_for_cuda = 160;

rlim_t limit_on(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

}  // namespace

std::optional<std::string> why_limits_forbid_cuda(bool insisted) {
  if (const rlim_t limit = limit_on(RLIMIT_AS); limit != RLIM_INFINITY) {
    const Bytes needed = addresses_for_cuda + (insisted ? Bytes{} : host_memory());
    if (limit < needed.size()) {
      return fmt::format(
          "CUDA could use up the address space that `ulimit -v` leaves the program: "
          "raise it from {} to at least {}",
          to_text(Bytes{static_cast<Index>(limit)}), to_text(needed));
    }
  }
  if (const rlim_t limit = limit_on(RLIMIT_NOFILE); limit < descriptors_for_cuda) {
    return fmt::format(
        "CUDA could use up the open files that `ulimit -n` leaves the program: "
        "raise it from {} to at least {}",
        limit, descriptors_for_cuda);
  }
  return std::nullopt;
}

}  // namespace fftlift
