// The quantities that fftlift computes with.
#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/scalars.h"

namespace fftlift {

struct Bytes {
  Index count = 0;

  [[nodiscard]] constexpr std::size_t size() const { return static_cast<std::size_t>(count); }
  auto operator<=>(const Bytes&) const = default;
  constexpr Bytes& operator+=(Bytes other) { return *this = {count + other.count}; }
  constexpr Bytes& operator-=(Bytes other) { return *this = {count - other.count}; }
};

constexpr Bytes operator+(Bytes a, Bytes b) { return a += b; }
constexpr Bytes operator-(Bytes a, Bytes b) { return a -= b; }
constexpr Bytes operator*(Bytes a, Index factor) { return {a.count * factor}; }
constexpr Bytes operator/(Bytes a, Index divisor) { return {a.count / divisor}; }
constexpr Index operator/(Bytes a, Bytes b) { return a.count / b.count; }
constexpr std::byte* operator+(std::byte* address, Bytes offset) { return address + offset.count; }
constexpr const std::byte* operator+(const std::byte* address, Bytes offset) {
  return address + offset.count;
}

constexpr Bytes operator""_KiB(unsigned long long n) { return {static_cast<Index>(n << 10U)}; }
constexpr Bytes operator""_MiB(unsigned long long n) { return {static_cast<Index>(n << 20U)}; }
constexpr Bytes operator""_GiB(unsigned long long n) { return {static_cast<Index>(n << 30U)}; }

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
constexpr Bytes round_up(Bytes a, Bytes unit) { return unit * divide_up(a.count, unit.count); }

constexpr Bytes real_size(Precision precision) { return {precision == Precision::f32 ? 4 : 8}; }

using Seconds = std::chrono::duration<double>;

struct Bandwidth {
  double bytes_per_second = 0;

  auto operator<=>(const Bandwidth&) const = default;
};

constexpr Bandwidth operator*(Bandwidth a, double factor) { return {a.bytes_per_second * factor}; }
constexpr Seconds operator/(Bytes bytes, Bandwidth rate) {
  return Seconds{static_cast<double>(bytes.count) / rate.bytes_per_second};
}
constexpr Bandwidth operator/(Bytes bytes, Seconds time) {
  return {static_cast<double>(bytes.count) / time.count()};
}

class Stopwatch {
 public:
  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A GPU's number as CUDA counts them.
enum class DeviceId : int {};

// The host addresses from `begin` up to, but without, `end`.
struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static AddressRange of(const void* start, Bytes bytes) {
    const auto begin = reinterpret_cast<std::uintptr_t>(start);
    return {begin, begin + bytes.size()};
  }
  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(begin); }
  [[nodiscard]] Bytes bytes() const { return {static_cast<Index>(end - begin)}; }
  [[nodiscard]] bool overlaps(AddressRange other) const {
    return begin < other.end && other.begin < end;
  }
  [[nodiscard]] bool contains(AddressRange other) const {
    return begin <= other.begin && other.end <= end;
  }
  [[nodiscard]] AddressRange joined(AddressRange other) const {
    return {begin < other.begin ? begin : other.begin, end > other.end ? end : other.end};
  }
};

}  // namespace fftlift
