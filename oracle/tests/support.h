#pragma once

#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include "oracle/oracle.h"

namespace lastbit::oracle {

inline constexpr double kInf = INFINITY;
inline constexpr double kNaN = NAN;

inline const Attributes kFirstDim = {{"dim", Sizes{0}}};

inline Array real_row(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }

inline Array complex_row(const std::vector<std::complex<double>>& values) {
  Array array{{std::ssize(values)}, {}, {}, true};
  for (const auto z : values) {
    array.real.push_back(z.real());
    array.imag.push_back(z.imag());
  }
  return array;
}

inline Solution along(const std::string& op, const Array& row, Format format = kFloat64) {
  return solve({.op = op, .inputs = {row}, .format = format, .attributes = kFirstDim});
}

inline Solution losses(const std::vector<double>& x, const std::vector<double>& t,
                       const std::string& reduction = "none", Format format = kFloat64) {
  return solve({.op = "soft_margin_loss",
                .inputs = {real_row(x), real_row(t)},
                .format = format,
                .attributes = {{"reduction", reduction}}});
}

/// The correctly rounded result. Undecided gives a value that no test expects.
inline double rounded(const Reference& reference) {
  switch (reference.kind) {
    case Reference::Kind::finite:
      return std::ldexp(reference.nearest, reference.ulp_exponent);
    case Reference::Kind::nan:
      return kNaN;
    case Reference::Kind::plus_infinity:
      return kInf;
    case Reference::Kind::minus_infinity:
      return -kInf;
    default:
      return -123456789;
  }
}

inline std::vector<double> rounded(const std::vector<Reference>& references) {
  std::vector<double> values;
  values.reserve(references.size());
  for (const Reference& reference : references) values.push_back(rounded(reference));
  return values;
}

}  // namespace lastbit::oracle
