#include "interval.h"

#include <algorithm>
#include <cmath>
#include <vector>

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

// The limbs of intervals that have ended, in this thread.
struct Spares {
  Spares() = default;
  Spares(const Spares&) = delete;
  Spares& operator=(const Spares&) = delete;
  ~Spares() {
    for (__mpfi_struct& each : intervals) mpfi_clear(&each);
  }

  static constexpr std::size_t kMost = 256;
  std::vector<__mpfi_struct> intervals;
};

thread_local Spares spares;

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

Interval::Interval() {
  std::vector<__mpfi_struct>& unused = spares.intervals;
  if (unused.empty()) {
    mpfi_init(value_);
    return;
  }
  *value_ = unused.back();
  unused.pop_back();
  const mpfr_prec_t bits = mpfr_get_default_prec();
  if (mpfr_get_prec(&value_->left) != bits) mpfi_set_prec(value_, bits);
}

Interval::~Interval() {
  std::vector<__mpfi_struct>& unused = spares.intervals;
  unused.size() < Spares::kMost ? unused.push_back(*value_) : mpfi_clear(value_);
}

Interval Interval::increasing(MpfrFunction function, const Interval& x,
                              void (*bound_slope)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr)) {
  Interval result;
  mpfr_srcptr left = &x.value_->left;
  mpfr_ptr upper = &result.value_->right;
  close_above(result.value_, function(&result.value_->left, left, MPFR_RNDD) != 0);
  if (mpfr_equal_p(left, &x.value_->right) != 0) return result;

  Interval scratch;
  mpfr_ptr width = &scratch.value_->left;
  mpfr_ptr slope = &scratch.value_->right;
  mpfr_sub(width, &x.value_->right, left, MPFR_RNDU);
  if (mpfr_regular_p(width) && mpfr_get_exp(width) <= -20 && mpfr_number_p(upper) != 0) {
    // By the mean value theorem, f(right) <= f(left) + width * slope.
    bound_slope(slope, left, upper);
    mpfr_mul(width, width, slope, MPFR_RNDU);
    mpfr_add(upper, upper, width, MPFR_RNDU);
  } else {
    function(upper, &x.value_->right, MPFR_RNDU);
  }
  sign_zeros(result.value_);
  return result;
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
  return Interval::increasing(mpfr_exp, x, [](mpfr_ptr slope, mpfr_srcptr, mpfr_srcptr above) {
    mpfr_mul_d(slope, above, 1 + 0x1p-19, MPFR_RNDU);  // e^w < 1 + 2^-19 for w < 2^-20.
  });
}

Interval Interval::wave(int (*function)(mpfi_ptr, mpfi_srcptr)) const {
  const double width = upper() - lower();
  if (std::isnan(width)) return width;
  return width < 7 ? of(function, *this) : between(-1, 1);
}

Interval hull(const Interval& a, const Interval& b) {
  if (mpfi_nan_p(a.value_) != 0) return a;
  return mpfi_nan_p(b.value_) != 0 ? b : Interval::of(mpfi_union, a, b);
}

Interval max(const Interval& a, const Interval& b) {
  if (mpfi_nan_p(a.value_) != 0) return a;
  if (mpfi_nan_p(b.value_) != 0) return b;
  Interval result;
  mpfr_max(&result.value_->left, &a.value_->left, &b.value_->left, MPFR_RNDD);
  mpfr_max(&result.value_->right, &a.value_->right, &b.value_->right, MPFR_RNDU);
  sign_zeros(result.value_);
  return result;
}

Interval erf(const Interval& x) {
  return Interval::increasing(mpfr_erf, x, [](mpfr_ptr slope, mpfr_srcptr, mpfr_srcptr) {
    mpfr_set_ui(slope, 2, MPFR_RNDU);
  });
}

Interval erfc(const Interval& x) {
  Interval result;
  mpfr_erfc(&result.value_->left, &x.value_->right, MPFR_RNDD);
  mpfr_erfc(&result.value_->right, &x.value_->left, MPFR_RNDU);
  sign_zeros(result.value_);
  return result;
}

Interval log1p(const Interval& x) {
  return Interval::increasing(mpfr_log1p, x, [](mpfr_ptr slope, mpfr_srcptr left, mpfr_srcptr) {
    mpfr_add_ui(slope, left, 1, MPFR_RNDD);
    mpfr_ui_div(slope, 1, slope, MPFR_RNDU);
  });
}

Interval atan(const Interval& x) {
  return Interval::increasing(mpfr_atan, x, [](mpfr_ptr slope, mpfr_srcptr, mpfr_srcptr) {
    mpfr_set_ui(slope, 1, MPFR_RNDU);
  });
}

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
