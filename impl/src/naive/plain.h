// What the naive CUDA variants share. They compute in float or double with the toolkit's own
// functions, 16-bit dtypes in float, as GPU kernels usually do.
#pragma once

#include <cmath>

#include "core/plan.h"
#include "math/phasor.h"
#include "math/row_op.h"
#include "math/row_sums.h"

LASTBIT_BEGIN_LANES

/// Calls body(T()) with the type that a dtype is computed in.
void with_plain_type(DType dtype, const auto& body) {
  if (part_dtype(dtype) == DType::float64) return body(double());
  body(float());
}

template <class T>
struct PlainSum {
  using State = T;
  static LASTBIT_INLINE T identity() { return 0; }
  static LASTBIT_INLINE T merge(T a, T b) { return a + b; }
};

template <class T>
struct PlainExpSum : PlainSum<T> {
  using Element = Real;
  using Guide = Maximum;
  static LASTBIT_INLINE T term(Real peak, Real x) { return std::exp(T(x) - T(peak)); }
};

template <class T>
struct PlainComplex {
  T re;
  T im;

  [[nodiscard]] LASTBIT_INLINE PlainComplex exp() const {
    const T size = std::exp(re);
    return {size * std::cos(im), size * std::sin(im)};
  }

  [[nodiscard]] LASTBIT_INLINE PlainComplex log() const {
    return {std::log(std::hypot(re, im)), std::atan2(im, re)};
  }

  LASTBIT_INLINE PlainComplex operator+(PlainComplex z) const { return {re + z.re, im + z.im}; }
  LASTBIT_INLINE PlainComplex operator-(PlainComplex z) const { return {re - z.re, im - z.im}; }
};

LASTBIT_END_LANES
