#pragma once

#include <mpfi.h>

#include <utility>

#include "oracle/oracle.h"

namespace lastbit::oracle {

/// Sets this thread's precision for new intervals, and widens its exponent range to MPFR's limit.
/// Both are restored afterwards, since the application may use MPFR too.
class WorkingPrecision {
 public:
  explicit WorkingPrecision(long bits);
  ~WorkingPrecision();
  WorkingPrecision(const WorkingPrecision&) = delete;
  WorkingPrecision& operator=(const WorkingPrecision&) = delete;

 private:
  mpfr_prec_t precision_ = mpfr_get_default_prec();
  mpfr_exp_t min_exponent_ = mpfr_get_emin();
  mpfr_exp_t max_exponent_ = mpfr_get_emax();
};

/// A closed interval that contains the exact value of the expression that made it.
class Interval {
 public:
  // Implicit, so that formulas read as mathematics.
  Interval(double value) : Interval() { mpfi_set_d(value_, value); }
  Interval(const Interval& other) : Interval() { mpfi_set(value_, other.value_); }
  Interval(Interval&& other) noexcept : Interval() { mpfi_swap(value_, other.value_); }
  ~Interval();

  Interval& operator=(Interval other) noexcept {
    mpfi_swap(value_, other.value_);
    return *this;
  }

  using MpfrFunction = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

  /// The value of a correctly rounded function at any x, with its class and the sign of a zero.
  static Reference reference_of(MpfrFunction function, double x, const Format& format);

  static Interval pi();
  static Interval between(double low, double high);

  /// The cosine and the sine of a finite angle of any size.
  static std::pair<Interval, Interval> cos_sin(double angle);

  /// A double near the interval, for choosing between formulas that are all valid.
  [[nodiscard]] double approximate() const { return mpfr_get_d(&value_->left, MPFR_RNDN); }

  /// Doubles that enclose the interval. They are NaN if it has no value.
  [[nodiscard]] double lower() const { return mpfr_get_d(&value_->left, MPFR_RNDD); }
  [[nodiscard]] double upper() const { return mpfr_get_d(&value_->right, MPFR_RNDU); }

  /// Undecided unless the interval is narrower than kTightness ULP.
  [[nodiscard]] Reference to_reference(const Format& format, double scale) const;

  friend Interval operator+(const Interval& a, const Interval& b) { return of(mpfi_add, a, b); }
  friend Interval operator-(const Interval& a, const Interval& b) { return of(mpfi_sub, a, b); }
  friend Interval operator*(const Interval& a, const Interval& b) { return of(mpfi_mul, a, b); }
  friend Interval operator/(const Interval& a, const Interval& b) { return of(mpfi_div, a, b); }
  friend Interval operator-(const Interval& x) { return of(mpfi_neg, x); }
  friend Interval square(const Interval& x) { return of(mpfi_sqr, x); }
  friend Interval abs(const Interval& x) { return of(mpfi_abs, x); }
  friend Interval sqrt(const Interval& x) { return of(mpfi_sqrt, x); }
  friend Interval log(const Interval& x) { return of(mpfi_log, x); }
  friend Interval expm1(const Interval& x) { return of(mpfi_expm1, x); }
  friend Interval tanh(const Interval& x) { return of(mpfi_tanh, x); }
  friend Interval sin(const Interval& x) { return x.wave(mpfi_sin); }
  friend Interval cos(const Interval& x) { return x.wave(mpfi_cos); }
  friend Interval hull(const Interval& a, const Interval& b);
  friend Interval max(const Interval& a, const Interval& b);
  friend Interval erf(const Interval& x);
  friend Interval erfc(const Interval& x);
  friend Interval exp(const Interval& x);
  friend Interval log1p(const Interval& x);
  friend Interval atan(const Interval& x);

  /// Whether it holds for every pair of numbers from the two.
  friend bool is_below(const Interval& a, const Interval& b) {
    return mpfr_less_p(&a.value_->right, &b.value_->left) != 0;
  }
  friend bool is_at_most(const Interval& a, const Interval& b) {
    return mpfr_lessequal_p(&a.value_->right, &b.value_->left) != 0;
  }

 private:
  /// A sine or a cosine. MPFI would take unbounded time to reduce an angle beyond the doubles.
  [[nodiscard]] Interval wave(int (*function)(mpfi_ptr, mpfi_srcptr)) const;

  /// Its value is unset. Allocation would cost as much as an addition, so limbs are reused.
  Interval();

  /// An increasing function, from one evaluation at the left end where MPFI makes two, and a
  /// bound on its slope. That must hold from x to x + 2^-20, given a value `above` that at x.
  static Interval increasing(MpfrFunction function, const Interval& x,
                             void (*bound_slope)(mpfr_ptr slope, mpfr_srcptr x, mpfr_srcptr above));

  template <class Function, class... Arguments>
  static Interval of(Function function, const Arguments&... arguments) {
    Interval result;
    function(result.value_, arguments.value_...);
    return result;
  }

  mpfi_t value_;
};

/// The argument of re + i im, modulo 2 pi.
Interval angle(const Interval& re, const Interval& im);

/// 1 / (1 + exp(-x))
Interval logistic(const Interval& x);

}  // namespace lastbit::oracle
