#include "system/profile_file.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "core/log.h"
#include "core/text.h"
#include "system/files.h"

namespace fftlift {
namespace {

using Json = nlohmann::ordered_json;

constexpr int profile_version = 1;
constexpr const char* optional_field = "thread_wake_seconds";
constexpr std::size_t largest_profile = 1U << 16U;

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

// `convert(name, number)` gives each number's new value.
Profile map_numbers(Profile profile, auto convert) {
  const auto rate = [&](const char* name, Bandwidth& value) {
    value = {convert(name, value.bytes_per_second)};
  };
  const auto time = [&](const char* name, Seconds& value) {
    value = Seconds{convert(name, value.count())};
  };
  rate("link_bytes_per_second", profile.link);
  rate("duplex_bytes_per_second", profile.duplex);
  rate("copy_thread_bytes_per_second", profile.copy_thread);
  rate("host_memory_bytes_per_second", profile.host_memory);
  time("latency_seconds", profile.latency);
  time("cuda_start_seconds", profile.cuda_start);
  time("fft_plan_seconds", profile.fft_plan);
  profile.float_flops = convert("float_flops", profile.float_flops);
  profile.double_flops = convert("double_flops", profile.double_flops);
  time("fftw_in_cache_seconds", profile.fftw_in_cache);
  time("fftw_beyond_cache_seconds", profile.fftw_beyond_cache);
  time(optional_field, profile.thread_wake);
  return profile;
}

Profile parse_profile(const std::string& text) {
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) throw BadInput("it is not a JSON object");
  const auto field = [&](const char* name) { return json.value(name, Json{}); };
  if (field("version") != profile_version) throw BadInput("its version is not 1");
  if (field("host") != host_name()) throw BadInput("it was measured on another host");
  if (!field("gpu").is_string()) throw BadInput("it names no gpu");
  Profile profile = map_numbers({}, [&](const char* name, double usual) {
    constexpr double widest_ratio = 1e6;
    if (name == std::string_view(optional_field) && !json.contains(name)) return usual;
    const double value = field(name).is_number() ? field(name).get<double>() : 0;
    if (value < usual / widest_ratio || value > usual * widest_ratio) {
      throw BadInput(fmt::format("{} is missing or not a plausible number", name));
    }
    return value;
  });
  profile.gpu = field("gpu");
  return profile;
}

}  // namespace

std::filesystem::path profile_path() {
  std::filesystem::path cache = environment("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = std::filesystem::path(environment("HOME")) / ".cache";
  return cache / "fftlift" / fmt::format("profile-{}.json", host_name());
}

Profile load_profile() {
  const std::filesystem::path path = profile_path();
  try {
    if (const auto text = read_file(path, largest_profile)) return parse_profile(*text);
    if (errno != ENOENT && errno != ENOTDIR) throw BadInput(std::generic_category().message(errno));
  } catch (const BadInput& error) {
    log(LogLevel::warn, fmt::format("ignoring the profile {}: {}; `fftlift tune` writes a new one",
                                    path.string(), error.what()));
  }
  return {};
}

void save_profile(const Profile& profile) {
  Json json{{"version", profile_version}, {"host", host_name()}, {"gpu", profile.gpu}};
  map_numbers(profile, [&](const char* name, double value) {
    json[name] = value;
    return value;
  });
  replace_file(profile_path(), json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace fftlift
