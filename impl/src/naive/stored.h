// The C++ types in which naive variants compute: each dtype's own.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>

#include "lastbit/dtype.h"
#include "math/half.h"

namespace lastbit::naive {

/// A 16-bit number whose every operation is done in float and rounded back.
template <class Format>
class Half {
 public:
  Half() = default;
  // Implicit, so that one formula serves every dtype.
  Half(double value) : code_(static_cast<std::uint16_t>(Format::encode(value))) {}
  explicit operator float() const { return static_cast<float>(Format::decode(code_)); }

  friend Half operator+(Half a, Half b) { return float(a) + float(b); }
  friend Half operator-(Half a, Half b) { return float(a) - float(b); }
  friend Half operator*(Half a, Half b) { return float(a) * float(b); }
  friend Half operator/(Half a, Half b) { return float(a) / float(b); }
  friend Half operator-(Half x) { return -float(x); }
  friend Half exp(Half x) { return std::exp(float(x)); }
  friend Half log(Half x) { return std::log(float(x)); }
  friend Half log1p(Half x) { return std::log1p(float(x)); }
  friend Half sqrt(Half x) { return std::sqrt(float(x)); }
  friend float real(Half x) { return float(x); }

 private:
  std::uint16_t code_;
};

using std::exp;
using std::log;
using std::log1p;
using std::real;
using std::sqrt;

/// std::conj would make a real number complex.
template <class T>
T conjugate(T x) {
  return x;
}

template <class Part>
std::complex<Part> conjugate(std::complex<Part> z) {
  return std::conj(z);
}

/// The C++ library has none.
template <class Part>
std::complex<Part> log1p(std::complex<Part> z) {
  return log(Part{1} + z);
}

/// Calls body(T()) with the type T of a real dtype.
template <class Body>
void with_real_type(DType dtype, const Body& body) {
  if (dtype == DType::float16) return body(Half<scalar::Float16>());
  if (dtype == DType::bfloat16) return body(Half<scalar::BFloat16>());
  if (dtype == DType::float32) return body(float());
  body(double());
}

template <class Body>
void with_type(DType dtype, const Body& body) {
  if (dtype == DType::complex64) return body(std::complex<float>());
  if (dtype == DType::complex128) return body(std::complex<double>());
  with_real_type(dtype, body);
}

}  // namespace lastbit::naive
