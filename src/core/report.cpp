#include "core/report.h"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

namespace fftlift {
namespace {

using Json = nlohmann::ordered_json;

constexpr int report_version = 1;
constexpr std::array<std::string_view, 4> route_names{"fftw", "gpu", "multi-gpu", "out-of-core"};

// Each structure's fields are named once, for both writing and reading.
void for_each_field(Verification& value, auto visit) {
  visit("executes", value.executes);
  visit("mismatches", value.mismatches);
  visit("worst_error", value.worst_error);
  visit("tolerance", value.tolerance);
  visit("gpu_seconds", value.gpu_time);
  visit("fftw_seconds", value.fftw_time);
}

void for_each_field(ProblemReport& value, auto visit) {
  visit("problem", value.problem);
  visit("route", value.route);
  visit("reason", value.reason);
  visit("executes", value.executes);
  visit("gpu_executes", value.gpu_executes);
  visit("direct_executes", value.direct_executes);
  visit("resident_executes", value.resident_executes);
  visit("seconds", value.time);
  visit("expected_gpu_seconds", value.expected_gpu_time);
  visit("verify", value.verification);
  visit("wall_seconds", value.wall_time);
  visit("threads", value.threads);
  visit("callers", value.callers);
  visit("repeat_executes", value.repeat_executes);
  visit("untouched_executes", value.untouched_executes);
  visit("gpu_seconds", value.gpu_time);
  visit("measuring_seconds", value.measuring_time);
  visit("expected_fftw_seconds", value.expected_fftw_time);
  visit("expected_cold_fftw_seconds", value.expected_cold_fftw_time);
  visit("expected_measuring_seconds", value.expected_measuring_time);
}

void for_each_field(Report& value, auto visit) {
  visit("pid", value.pid);
  visit("seconds", value.run_time);
  visit("first_call", value.first_call);
  visit("last_call", value.last_call);
  visit("cores", value.resources.cores);
  visit("ranks", value.resources.ranks);
  visit("gpus", value.resources.gpus);
  visit("cards", value.resources.cards);
  visit("ranks_per_card", value.resources.sharers);
  visit("no_gpu", value.no_gpu);
  visit("peak_gpu_bytes", value.usage.peak_gpu_memory.count);
  visit("staging_bytes", value.usage.staging_memory.count);
  visit("link_bytes", value.usage.link_traffic.count);
  visit("gpu_allocations", value.usage.allocations);
  visit("cufftxt_transforms", value.usage.sharded_transforms);
  visit("plans", value.plans);
}

template <class Value>
concept HasFields = requires(Value& value) { for_each_field(value, [](const char*, auto&) {}); };

template <class Value>
Json write(Value& value) {
  if constexpr (HasFields<Value>) {
    Json object;
    for_each_field(value, [&](const char* name, auto& field) { object[name] = write(field); });
    return object;
  } else if constexpr (std::same_as<Value, std::vector<ProblemReport>>) {
    Json list = Json::array();
    for (ProblemReport& plan : value) list.push_back(write(plan));
    return list;
  } else if constexpr (std::same_as<Value, Seconds>) {
    return value.count();
  } else if constexpr (std::same_as<Value, Route>) {
    return to_text(value);
  } else {
    return value;
  }
}

template <class Value>
void read(const Json& json, Value& value) {
  if constexpr (HasFields<Value>) {
    for_each_field(value, [&](const char* name, auto& field) {
      if (json.contains(name)) read(json.at(name), field);
    });
  } else if constexpr (std::same_as<Value, std::vector<ProblemReport>>) {
    for (const Json& plan : json) read(plan, value.emplace_back());
  } else if constexpr (std::same_as<Value, Seconds>) {
    value = Seconds{json.get<double>()};
  } else if constexpr (std::same_as<Value, Route>) {
    value = static_cast<Route>(std::ranges::find(route_names, json.get<std::string>()) -
                               route_names.begin());
  } else if constexpr (std::same_as<Value, double>) {
    // JSON writes an infinite error as null.
    value = json.is_null() ? std::numeric_limits<double>::infinity() : json.get<double>();
  } else {
    json.get_to(value);
  }
}

}  // namespace

Verification& Verification::operator+=(const Verification& more) {
  return *this = {executes + more.executes,
                  mismatches + more.mismatches,
                  std::max(worst_error, more.worst_error),
                  std::max(tolerance, more.tolerance),
                  gpu_time + more.gpu_time,
                  fftw_time + more.fftw_time};
}

DeviceUsage DeviceUsage::followed_by(const DeviceUsage& later) const {
  return {std::max(peak_gpu_memory, later.peak_gpu_memory),
          std::max(staging_memory, later.staging_memory), link_traffic + later.link_traffic,
          allocations + later.allocations, sharded_transforms + later.sharded_transforms};
}

std::string_view to_text(Route route) { return route_names.at(static_cast<std::size_t>(route)); }

std::string to_json_text(const Report& report) {
  Json json{{"version", report_version}};
  Report fields = report;  // as for_each_field serves reading too
  json.update(write(fields));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Report parse_report(std::string_view text) {
  Report report;
  read(Json::parse(text), report);
  return report;
}

}  // namespace fftlift
