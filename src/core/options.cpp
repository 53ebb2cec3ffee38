#include "core/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/fft_shape.h"
#include "core/text.h"

namespace fftlift {
namespace {

template <class Value>
bool read_choice(std::string_view text, Value& value,
                 std::initializer_list<std::pair<std::string_view, Value>> choices) {
  const std::string word = lowered(trimmed(text));
  const auto* choice = std::ranges::find(choices, word, &std::pair<std::string_view, Value>::first);
  if (choice != choices.end()) value = choice->second;
  return choice != choices.end();
}

bool read_mode(std::string_view text, Options& options) {
  return read_choice(text, options.mode,
                     {{"auto", Mode::automatic},
                      {"steady", Mode::steady},
                      {"gpu", Mode::gpu},
                      {"fftw", Mode::fftw}});
}

bool read_devices(std::string_view text, Options& options) {
  std::vector<DeviceId> devices;
  for (const std::string_view piece : split(text, ", ;")) {
    if (piece.empty()) continue;
    const auto id = parse_integer(piece);
    if (!id || *id < 0 || *id > 1023) return false;
    devices.push_back(static_cast<DeviceId>(*id));
  }
  if (devices.empty() || std::ssize(devices) > most_shards) return false;
  options.devices = devices;
  return true;
}

// A number with no unit counts bytes only if it is too large to have meant kilobytes or more.
std::optional<Bytes> parse_memory(std::string_view text) {
  const auto bytes = parse_bytes(text);
  const bool has_unit = lowered(text).find_first_of("bkmgt") != std::string::npos;
  if (bytes > Bytes{} && bytes < (has_unit ? 1_KiB : 256_MiB)) return std::nullopt;
  return bytes;
}

bool read_gpu_memory(std::string_view text, Options& options) {
  const auto bytes = parse_memory(text);
  if (bytes > Bytes{}) options.gpu_memory = bytes;
  return bytes > Bytes{};
}

bool read_pinned_memory(std::string_view text, Options& options) {
  const auto bytes = parse_memory(text);
  if (bytes) options.pinned_memory = bytes;
  return bytes.has_value();
}

template <std::optional<int> Options::* Count>
bool read_count(std::string_view text, Options& options) {
  const auto count = parse_integer(text);
  if (!count || *count < 1 || *count > 4096) return false;
  options.*Count = static_cast<int>(*count);
  return true;
}

bool read_verify(std::string_view text, Options& options) {
  return read_choice(text, options.verify,
                     {{"1", true},
                      {"on", true},
                      {"yes", true},
                      {"true", true},
                      {"0", false},
                      {"off", false},
                      {"no", false},
                      {"false", false}});
}

bool read_log(std::string_view text, Options& options) {
  return read_choice(text, options.log,
                     {{"off", LogLevel::off}, {"warn", LogLevel::warn}, {"info", LogLevel::info}});
}

template <std::string Options::* Path>
bool read_path(std::string_view text, Options& options) {
  text = trimmed(text);
  // Shells leave the tilde alone in --report=~/file and between quotes.
  options.*Path = text.starts_with("~/") ? fmt::format("{}{}", environment("HOME"), text.substr(1))
                                         : std::string(text);
  return !text.empty();
}

constexpr std::array specs{
    OptionSpec{"FFTLIFT_MODE", "--mode", "MODE",
               "auto (default): move a transform to the GPU once that pays for starting CUDA; "
               "steady: take its faster route from the first call, and keep it; "
               "gpu: move all, even those that are slower there; fftw: move none",
               "auto, steady, gpu or fftw", read_mode},
    OptionSpec{"FFTLIFT_DEVICES", "--devices", "IDS",
               "The GPUs to use, such as 0,1 (default: all, or this rank's own)",
               "1 to 16 GPU numbers, such as 0,1", read_devices},
    OptionSpec{"FFTLIFT_GPU_MEMORY", "--gpu-memory", "SIZE",
               "Most memory to take on each GPU (default: 90% of it)",
               "a size with its unit, such as 8G or 512M", read_gpu_memory},
    OptionSpec{"FFTLIFT_PINNED_MEMORY", "--pinned-memory", "SIZE",
               "Most memory to lock, so that the GPU can copy arrays directly (default: half)",
               "0, or a size with its unit, such as 8G or 512M", read_pinned_memory},
    OptionSpec{"FFTLIFT_THREADS", "--threads", "N",
               "Most threads for copying arrays (default: the job's cores)",
               "a number from 1 to 4096", read_count<&Options::threads>},
    OptionSpec{"FFTLIFT_NODE_RANKS", "--node-ranks", "N",
               "For fftw_mpi: most ranks that may share GPU memory, as if each N were a node "
               "(default: all on a node)",
               "a number from 1 to 4096", read_count<&Options::node_ranks>},
    OptionSpec{"FFTLIFT_VERIFY", "--verify", nullptr,
               "Run each GPU transform on FFTW too, and compare", "1 or 0", read_verify},
    OptionSpec{"FFTLIFT_REPORT", "--report", "PATH",
               "Write a JSON report at exit; %p becomes the process id", "a path",
               read_path<&Options::report>},
    OptionSpec{"FFTLIFT_LOG", "--log", "LEVEL",
               "off, warn (default), or info for each plan's route and reason", "off, warn or info",
               read_log},
    OptionSpec{"FFTLIFT_BACKEND", "--backend", "PATH",
               "A device plug-in to use in place of the CUDA one", "a path",
               read_path<&Options::backend>},
};

}  // namespace

std::span<const OptionSpec> option_specs() { return specs; }

Options quiet_options() {
  Options options;
  for (const OptionSpec& spec : specs) spec.read(environment(spec.variable), options);
  return options;
}

Options options_from_environment() {
  Options options = quiet_options();
  set_log_level(options.log);
  for (const OptionSpec& spec : specs) {
    const std::string_view value = environment(spec.variable);
    if (Options unused; !value.empty() && !spec.read(value, unused)) {
      log(LogLevel::warn,
          fmt::format("ignoring {}='{}': it accepts {}", spec.variable, value, spec.accepts));
    }
  }
  return options;
}

}  // namespace fftlift
