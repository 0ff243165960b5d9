// Real and complex numbers behind one interface, for the derivatives that come in both kinds.
#pragma once

#include <cmath>
#include <complex>

#include "definition.h"

namespace lastbit::oracle {

struct ComplexInterval {
  Interval re;
  Interval im = 0;

  friend ComplexInterval operator+(const ComplexInterval& a, const ComplexInterval& b) {
    return {a.re + b.re, a.im + b.im};
  }

  friend ComplexInterval operator*(const ComplexInterval& a, const Interval& b) {
    return {a.re * b, a.im * b};
  }

  friend ComplexInterval operator*(const ComplexInterval& a, const ComplexInterval& b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

struct Reals {
  using Value = double;
  using Number = Interval;

  static Value at(const Row& row, std::size_t i, std::size_t input) { return row.real(i, input); }
  static Number number(Value x) { return x; }
  static Number conj(Number x) { return x; }
  static Number inverse(const Number& x) { return Interval(1) / x; }
  static long double size(Value x) { return std::fabs(x); }
  static double modulus(const Number& x) { return x.approximate(); }

  /// Whether exp(x) has no value, not even as a limit.
  static bool is_invalid(Value x) { return std::isnan(x); }
  static Number exp_below(Value x, double peak) { return exp(Interval(x) - peak); }

  /// A gradient's infinity or NaN, or 0 if it is finite.
  static double unbounded(Value g) { return std::isfinite(g) ? 0 : g; }
  static constexpr Convention kUnbounded = Convention::none;

  static void put(Row& row, std::size_t i, const Reference& both) { row.put(i, both); }
  static void put(Row& row, std::size_t i, const Number& x, long double scale, Convention why) {
    Reference reference = row.enclose(x, scale);
    reference.convention = why;
    row.put(i, reference);
  }
};

struct Complexes {
  using Value = std::complex<double>;
  using Number = ComplexInterval;

  static Value at(const Row& row, std::size_t i, std::size_t input) {
    return {row.real(i, input), row.imag(i, input)};
  }
  static Number number(Value z) { return {z.real(), z.imag()}; }
  static Number conj(const Number& z) { return {z.re, -z.im}; }
  static Number inverse(const Number& z) {
    return conj(z) * (Interval(1) / (square(z.re) + square(z.im)));
  }
  static long double size(Value z) { return std::abs(std::complex<long double>(z)); }
  static double modulus(const Number& z) {
    return std::hypot(z.re.approximate(), z.im.approximate());
  }

  static bool is_invalid(Value z) {
    return std::isnan(z.real()) || std::isnan(z.imag()) ||
           (std::isfinite(z.real()) && std::isinf(z.imag()));
  }
  static Number exp_below(Value z, double peak) {
    auto [cosine, sine] = Interval::cos_sin(z.imag());
    return Number{std::move(cosine), std::move(sine)} * Reals::exp_below(z.real(), peak);
  }

  static double unbounded(Value g) {
    return std::isfinite(g.real()) && std::isfinite(g.imag()) ? 0 : NAN;
  }
  static constexpr Convention kUnbounded = Convention::infinite_gradient;

  static void put(Row& row, std::size_t i, const Reference& both) { row.put(i, both, both); }
  static void put(Row& row, std::size_t i, const Number& z, long double scale, Convention why) {
    Reference re = row.enclose(z.re, scale);
    Reference im = row.enclose(z.im, scale);
    re.convention = im.convention = why;
    row.put(i, re, im);
  }
};

}  // namespace lastbit::oracle
