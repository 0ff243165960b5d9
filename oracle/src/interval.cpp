#include "interval.h"

#include <algorithm>
#include <cmath>

#include "definition.h"

namespace lastbit::oracle {
namespace {

class Number {
 public:
  explicit Number(mpfr_prec_t bits) { mpfr_init2(value_, bits); }
  ~Number() { mpfr_clear(value_); }
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;

  mpfr_ptr get() { return value_; }

 private:
  mpfr_t value_;
};

// MPFI's functions rely on a zero being +0 on the left and -0 on the right.
void sign_zeros(mpfi_ptr interval) {
  if (mpfr_zero_p(&interval->left)) mpfr_set_zero(&interval->left, 1);
  if (mpfr_zero_p(&interval->right)) mpfr_set_zero(&interval->right, -1);
}

// Completes an interval whose left end was rounded down from the exact value.
void close_above(mpfi_ptr interval, bool inexact) {
  mpfr_set(&interval->right, &interval->left, MPFR_RNDU);
  if (inexact) mpfr_nextabove(&interval->right);
  sign_zeros(interval);
}

// Beyond 2^16000 a result counts as infinite: no format comes near, and MPFR overflows in the end.
bool is_vast(mpfr_srcptr x) { return mpfr_regular_p(x) && mpfr_get_exp(x) > 16'000; }

int ulp_exponent(mpfi_srcptr interval, const Format& format) {
  mpfr_exp_t binade = format.min_exponent;
  if (mpfi_has_zero(interval) == 0) {
    const mpfr_exp_t least =
        std::min(mpfr_get_exp(&interval->left), mpfr_get_exp(&interval->right));
    binade = std::max(binade, least - 1);
  }
  return static_cast<int>(binade) - format.precision + 1;
}

}  // namespace

WorkingPrecision::WorkingPrecision(long bits) {
  mpfr_set_default_prec(bits);
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
}

WorkingPrecision::~WorkingPrecision() {
  mpfr_set_default_prec(precision_);
  mpfr_set_emin(min_exponent_);
  mpfr_set_emax(max_exponent_);
}

Reference Interval::reference_of(MpfrFunction function, double x, const Format& format) {
  Number exact(53);
  mpfr_set_d(exact.get(), x, MPFR_RNDN);
  Interval result;
  mpfr_ptr lower = &result.value_->left;
  const bool inexact = function(lower, exact.get(), MPFR_RNDD) != 0;
  if (!inexact && !mpfr_regular_p(lower)) return special(mpfr_get_d(lower, MPFR_RNDN), format);
  close_above(result.value_, inexact);
  return result.to_reference(format, 0);
}

Interval Interval::pi() { return of(mpfi_const_pi); }

Interval Interval::between(double low, double high) {
  Interval result;
  mpfi_interv_d(result.value_, low, high);
  return result;
}

std::pair<Interval, Interval> Interval::cos_sin(double angle) {
  Number exact(53);
  mpfr_set_d(exact.get(), angle, MPFR_RNDN);
  std::pair<Interval, Interval> result{Interval(), Interval()};
  mpfr_sin_cos(&result.second.value_->left, &result.first.value_->left, exact.get(), MPFR_RNDD);
  // Both are irrational at every other double.
  close_above(result.first.value_, angle != 0);
  close_above(result.second.value_, angle != 0);
  return result;
}

Interval exp(const Interval& x) {
  if (mpfr_equal_p(&x.value_->left, &x.value_->right) == 0) return Interval::of(mpfi_exp, x);
  // The usual case, in one evaluation where MPFI would make two.
  Interval result;
  close_above(result.value_, mpfr_exp(&result.value_->left, &x.value_->left, MPFR_RNDD) != 0);
  return result;
}

Interval erfc(const Interval& x) {
  Interval result;
  mpfr_erfc(&result.value_->left, &x.value_->right, MPFR_RNDD);
  mpfr_erfc(&result.value_->right, &x.value_->left, MPFR_RNDU);
  sign_zeros(result.value_);
  return result;
}

Interval log1p(const Interval& x) { return Interval::of(mpfi_log1p, x); }
Interval atan(const Interval& x) { return Interval::of(mpfi_atan, x); }

// Each branch is valid modulo 2 pi wherever its divisor has the sign that it assumes. A divisor
// that may be zero gives an interval too wide to count.
Interval angle(const Interval& re, const Interval& im) {
  const double x = re.approximate();
  const double y = im.approximate();
  const double side = y < 0 ? -1 : 1;
  if (std::fabs(y) > std::fabs(x)) return Interval::pi() * (side / 2) - atan(re / im);
  return x < 0 ? atan(im / re) + Interval::pi() * side : atan(im / re);
}

Interval logistic(const Interval& x) {
  if (x.approximate() >= 0) return Interval(1) / (exp(-x) + 1);
  const Interval power = exp(x);
  return power / (power + 1);
}

Reference Interval::to_reference(const Format& format, double scale) const {
  if (is_vast(&value_->left) && mpfr_sgn(&value_->left) > 0) return non_finite(INFINITY);
  if (is_vast(&value_->right) && mpfr_sgn(&value_->right) < 0) return non_finite(-INFINITY);
  if (mpfr_number_p(&value_->left) == 0 || mpfr_number_p(&value_->right) == 0) return {};
  const int exponent = ulp_exponent(value_, format);

  Number work(mpfi_get_prec(value_) + 2);
  mpfr_sub(work.get(), &value_->right, &value_->left, MPFR_RNDU);
  mpfr_mul_2si(work.get(), work.get(), -exponent, MPFR_RNDU);
  const double width = std::fabs(mpfr_get_d(work.get(), MPFR_RNDU));
  if (!(width < kTightness)) return {};

  // With the two extra bits the midpoint is exact, or else within width / 4.
  mpfr_add(work.get(), &value_->left, &value_->right, MPFR_RNDN);
  mpfr_mul_2si(work.get(), work.get(), -exponent - 1, MPFR_RNDN);
  Number nearest(64);
  mpfr_rint(nearest.get(), work.get(), MPFR_RNDN);
  mpfr_sub(work.get(), work.get(), nearest.get(), MPFR_RNDN);
  return {.kind = Reference::Kind::finite,
          .ulp_exponent = exponent,
          .nearest = mpfr_get_d(nearest.get(), MPFR_RNDN),
          .offset = mpfr_get_d(work.get(), MPFR_RNDN),
          .radius = 0.75 * width,
          .scale = scale};
}

std::string library_versions() {
  return std::string("MPFR ") + mpfr_get_version() + ", MPFI " + mpfi_get_version();
}

}  // namespace lastbit::oracle
