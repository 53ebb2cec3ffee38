// fftlift.h for C++17 and later: arrays and jobs that clean up, and errors as exceptions.
#pragma once

#include <fftlift/fftlift.h>

#include <complex>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace fftlift {

class Error : public std::runtime_error {
 public:
  explicit Error(fftlift_status status) : runtime_error(fftlift_error()), status_(status) {}
  [[nodiscard]] fftlift_status status() const { return status_; }

 private:
  fftlift_status status_;
};

inline void check(fftlift_status status) {
  if (status != FFTLIFT_OK) throw Error(status);
}

template <class Element>
struct TypeOf;
template <>
struct TypeOf<double> : std::integral_constant<int, FFTLIFT_REAL> {};
template <>
struct TypeOf<float> : std::integral_constant<int, FFTLIFT_REAL | FFTLIFT_FLOAT> {};
template <class Real>
struct TypeOf<std::complex<Real>>
    : std::integral_constant<int, TypeOf<Real>::value | FFTLIFT_COMPLEX> {};
template <class Real>
struct TypeOf<Real[2]> : TypeOf<std::complex<Real>> {};

// An attached array, or one component of a vector field. It owns nothing.
class ArrayRef {
 public:
  explicit ArrayRef(void* handle) : handle_(handle) {}

  [[nodiscard]] void* data() const { return handle_; }
  void fetch() const { check(fftlift_fetch(data())); }
  void send() const { check(fftlift_send(data())); }
  void overwrite(fftlift_domain domain) const { check(fftlift_overwrite(data(), domain)); }
  void natural_order() const { check(fftlift_natural_order(data())); }

  [[nodiscard]] std::vector<fftlift_shard> shards() const {
    std::vector<fftlift_shard> shards(FFTLIFT_MAX_SHARDS);
    int count = 0;
    check(fftlift_shards(data(), shards.data(), &count));
    shards.resize(static_cast<std::size_t>(count));
    return shards;
  }

 private:
  void* handle_;
};

// Keeps the program's array attached while it lives. The array must outlive it.
class Resident : public ArrayRef {
 public:
  template <class Element>
  Resident(Element* array, const std::vector<std::ptrdiff_t>& lengths)
      : Resident(array, TypeOf<Element>::value, lengths) {}

  Resident(void* array, int type, const std::vector<std::ptrdiff_t>& lengths) : ArrayRef(array) {
    check(fftlift_attach(array, type, static_cast<int>(lengths.size()), lengths.data()));
    array_.reset(array);
  }

  // `lengths` are those of one component.
  template <class Element>
  static Resident vector_field(Element* array, std::ptrdiff_t components,
                               std::vector<std::ptrdiff_t> lengths) {
    lengths.insert(lengths.begin(), components);
    return {array, TypeOf<Element>::value | FFTLIFT_VECTOR, lengths};
  }

  ArrayRef operator[](int component) const {
    void* handle = fftlift_component(data(), component);
    if (handle == nullptr) throw Error(FFTLIFT_BAD_ARGUMENT);
    return ArrayRef(handle);
  }

  // As the destructor, but it can report a lost array.
  void release() { check(fftlift_release(array_.release())); }

 private:
  struct Release {
    void operator()(void* array) const { fftlift_release(array); }
  };
  std::unique_ptr<void, Release> array_;
};

inline void scale(const ArrayRef& x, std::complex<double> a) {
  check(fftlift_scale(x.data(), a.real(), a.imag()));
}

inline void multiply(const ArrayRef& z, const ArrayRef& x, const ArrayRef& y) {
  check(fftlift_multiply(z.data(), x.data(), y.data()));
}

inline void multiply_conjugate(const ArrayRef& z, const ArrayRef& x, const ArrayRef& y) {
  check(fftlift_multiply_conjugate(z.data(), x.data(), y.data()));
}

inline void divide(const ArrayRef& z, const ArrayRef& x, const ArrayRef& y) {
  check(fftlift_divide(z.data(), x.data(), y.data()));
}

// z = a x + b y
inline void axpby(const ArrayRef& z, std::complex<double> a, const ArrayRef& x,
                  std::complex<double> b, const ArrayRef& y) {
  check(fftlift_axpby(z.data(), a.real(), a.imag(), x.data(), b.real(), b.imag(), y.data()));
}

// z = a x y + b w
inline void multiply_add(const ArrayRef& z, std::complex<double> a, const ArrayRef& x,
                         const ArrayRef& y, std::complex<double> b, const ArrayRef& w) {
  check(fftlift_multiply_add(z.data(), a.real(), a.imag(), x.data(), y.data(), b.real(), b.imag(),
                             w.data()));
}

inline std::complex<double> sum(const ArrayRef& x) {
  double re = 0;
  double im = 0;
  check(fftlift_sum(x.data(), &re, &im));
  return {re, im};
}

// The sum of conj(x) y.
inline std::complex<double> dot(const ArrayRef& x, const ArrayRef& y) {
  double re = 0;
  double im = 0;
  check(fftlift_dot(x.data(), y.data(), &re, &im));
  return {re, im};
}

inline double norm(const ArrayRef& x) {
  double result = 0;
  check(fftlift_norm(x.data(), &result));
  return result;
}

inline double max_abs(const ArrayRef& x) {
  double result = 0;
  check(fftlift_max_abs(x.data(), &result));
  return result;
}

// Starts fftlift_filter_rows, and waits for it at the latest when destroyed.
class RowFilter {
 public:
  template <class Element, class Weight>
  RowFilter(std::ptrdiff_t rows, std::ptrdiff_t length, const Element* in, const Weight* weights,
            Element* out) {
    static_assert(TypeOf<Weight>::value == (TypeOf<Element>::value | FFTLIFT_COMPLEX),
                  "the weights are complex numbers of the rows' precision");
    fftlift_job* job = nullptr;
    check(fftlift_filter_rows(TypeOf<Element>::value, rows, length, in, weights, out, &job));
    job_.reset(job);
  }

  void wait() {
    if (job_) check(fftlift_wait(job_.release()));
  }

 private:
  struct Wait {
    void operator()(fftlift_job* job) const { fftlift_wait(job); }
  };
  std::unique_ptr<fftlift_job, Wait> job_;
};

}  // namespace fftlift
