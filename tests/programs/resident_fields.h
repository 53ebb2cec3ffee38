// Attached arrays beside what they should hold, by plain loops and long double FFTW.
#pragma once

#include <fftlift/fftlift.hpp>
#include <functional>
#include <numeric>

#include "cases.h"

using Number = std::complex<double>;
using Wide = std::complex<long double>;
using Lengths = std::vector<std::ptrdiff_t>;

inline void expect(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

inline void expect_status(fftlift_status got, fftlift_status wanted, const char* in_message) {
  expect(got == wanted && std::string(fftlift_error()).contains(in_message),
         std::string("wanted an error with: ") + in_message + "; got: " + fftlift_error());
}

inline void expect_close(const std::vector<Wide>& got, const std::vector<Wide>& wanted,
                         const std::string& what, long double tolerance = 1e-12) {
  long double difference = 0;
  long double scale = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    difference += std::norm(got[i] - wanted[i]);
    scale += std::norm(wanted[i]);
  }
  expect(difference <= tolerance * tolerance * scale, what + " is wrong");
}

inline std::size_t product(const Lengths& lengths) {
  return static_cast<std::size_t>(
      std::accumulate(lengths.begin(), lengths.end(), std::ptrdiff_t{1}, std::multiplies{}));
}

inline std::vector<int> as_ints(const Lengths& lengths) { return {lengths.begin(), lengths.end()}; }

inline Lengths halved(Lengths lengths) {
  lengths.back() = lengths.back() / 2 + 1;
  return lengths;
}

inline std::vector<Wide> dft(std::vector<Wide> numbers, const Lengths& lengths, int sign) {
  auto* data = reinterpret_cast<fftwl_complex*>(numbers.data());
  const int size = static_cast<int>(product(lengths));
  fftwl_plan plan = fftwl_plan_many_dft(static_cast<int>(lengths.size()), as_ints(lengths).data(),
                                        static_cast<int>(numbers.size()) / size, data, nullptr, 1,
                                        size, data, nullptr, 1, size, sign, FFTW_ESTIMATE);
  fftwl_execute(plan);
  fftwl_destroy_plan(plan);
  return numbers;
}

// Rows of `from` elements, cut or filled with zeros to `to`.
inline std::vector<Wide> with_columns(const std::vector<Wide>& rows, std::size_t from,
                                      std::size_t to) {
  std::vector<Wide> result(rows.size() / from * to);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i % from < to) result[i / from * to + i % from] = rows[i];
  }
  return result;
}

// An attached array, and what it should hold.
struct Field {
  Field(int storage, const Lengths& shape, unsigned seed)
      : lengths(shape),
        type(storage),
        is_complex(storage == FFTLIFT_COMPLEX),
        numbers(noise(storage == FFTLIFT_PADDED ? 2 * product(halved(shape))
                                                : product(shape) * (is_complex ? 2 : 1),
                      seed)),
        wanted(on_host()),
        resident(numbers.data(), storage, shape) {}

  [[nodiscard]] std::vector<Wide> on_host() const {
    std::vector<Wide> values;
    for (std::size_t i = 0; i < numbers.size(); i += is_complex ? 2 : 1) {
      values.emplace_back(numbers[i], is_complex ? numbers[i + 1] : 0);
    }
    const auto columns = static_cast<std::size_t>(lengths.back());
    return type == FFTLIFT_PADDED && !is_complex
               ? with_columns(values, 2 * (columns / 2 + 1), columns)
               : values;
  }

  void check(const std::string& what) const {
    resident.fetch();
    expect_close(on_host(), wanted, what);
  }

  Lengths lengths;
  int type;
  bool is_complex;
  std::vector<double> numbers;
  std::vector<Wide> wanted;
  fftlift::Resident resident;
};

inline void c2c(Field& in, Field& out, int sign, std::size_t batch_axes = 0) {
  const Lengths lengths(in.lengths.begin() + static_cast<std::ptrdiff_t>(batch_axes),
                        in.lengths.end());
  const int size = static_cast<int>(product(lengths));
  run_once(fftw_plan_many_dft(static_cast<int>(lengths.size()), as_ints(lengths).data(),
                              static_cast<int>(product(in.lengths)) / size, as_complex(in.numbers),
                              nullptr, 1, size, as_complex(out.numbers), nullptr, 1, size, sign,
                              FFTW_ESTIMATE));
  out.wanted = dft(in.wanted, lengths, sign);
}

inline void r2c(Field& in, Field& out) {
  run_once(fftw_plan_dft_r2c(static_cast<int>(in.lengths.size()), as_ints(in.lengths).data(),
                             in.numbers.data(), as_complex(out.numbers), FFTW_ESTIMATE));
  const auto columns = static_cast<std::size_t>(in.lengths.back());
  out.wanted = with_columns(dft(in.wanted, in.lengths, FFTW_FORWARD), columns, columns / 2 + 1);
  out.is_complex = true;
}

// The input need not be Hermitian.
inline void c2r(Field& in, Field& out) {
  run_once(fftw_plan_dft_c2r(static_cast<int>(out.lengths.size()), as_ints(out.lengths).data(),
                             as_complex(in.numbers), out.numbers.data(), FFTW_ESTIMATE));
  const auto columns = static_cast<std::size_t>(out.lengths.back());
  std::vector<Wide> whole = with_columns(in.wanted, columns / 2 + 1, columns);
  for (std::size_t i = 0; i < whole.size(); ++i)
    whole[i] *= i % columns == 0 || 2 * (i % columns) == columns ? 1 : 2;
  out.wanted = dft(whole, out.lengths, FFTW_BACKWARD);
  for (Wide& value : out.wanted) value.imag(0);
  out.is_complex = false;
}

template <class Formula>
void expect_pointwise(Field& z, const Field& x, const Field& y, Formula formula) {
  std::vector<Wide> result(x.wanted.size());
  std::ranges::transform(x.wanted, y.wanted, result.begin(), formula);
  z.wanted = result;
}

inline void multiply(Field& z, const Field& x, const Field& y) {
  fftlift::multiply(z.resident, x.resident, y.resident);
  expect_pointwise(z, x, y, std::multiplies{});
}

inline void axpby(Field& z, Number a, const Field& x, Number b, const Field& y) {
  fftlift::axpby(z.resident, a, x.resident, b, y.resident);
  expect_pointwise(z, x, y, [&](Wide u, Wide v) { return Wide(a) * u + Wide(b) * v; });
}

// In resident_solver.cpp and resident_memory.cpp.
Cases solver_cases();
Cases misuse_cases();
