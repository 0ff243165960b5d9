#include "complex_sum.h"

#include <cmath>

namespace lastbit::oracle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

int sign_of(const Interval& x) { return x.approximate() < 0 ? -1 : 1; }

}  // namespace

void ComplexSum::add(double real, double phase) {
  ++count_;
  has_infinite_real_ = has_infinite_real_ || std::isinf(real);
  if (std::isnan(real) || std::isnan(phase)) {
    has_nan_ = true;
  } else if (std::isfinite(real) && std::isinf(phase)) {
    has_infinite_phase_ = true;
  } else if (real == kInfinity && std::isinf(phase)) {
    infinite_phases_.insert(phase);
    cosine_signs_.insert(1);
    sine_signs_.insert({-1, 1});
  } else if (real == kInfinity) {
    infinite_phases_.insert(phase);
    const auto [cosine, sine] = Interval::cos_sin(phase);
    cosine_signs_.insert(sign_of(cosine));
    if (phase != 0) sine_signs_.insert(sign_of(sine));
  } else if (real != -kInfinity && !is_invalid() && infinite_phases_.empty()) {
    add_finite(real, phase);
  }
}

void ComplexSum::add_finite(double real, double phase) {
  auto [cosine, sine] = Interval::cos_sin(phase);
  if (real <= peak_) {
    const Interval size = exp(Interval(real) - peak_);
    rest_re_ = rest_re_ + size * cosine;
    rest_im_ = rest_im_ + size * sine;
    rest_size_ = rest_size_ + size;
    return;
  }
  if (peak_ != -kInfinity) {
    const Interval size = exp(Interval(peak_) - real);
    rest_re_ = (rest_re_ + lead_re_) * size;
    rest_im_ = (rest_im_ + lead_im_) * size;
    rest_size_ = (rest_size_ + 1) * size;
  }
  peak_ = real;
  lead_re_ = std::move(cosine);
  lead_im_ = std::move(sine);
}

void ComplexSum::put_log(Row& row, std::size_t position) const {
  auto [real, phase] = log(row);
  real.convention = phase.convention = convention();
  row.put(position, real, phase);
}

Convention ComplexSum::convention() const {
  if (has_nan_) return Convention::none;
  if (has_infinite_phase_) {
    return count_ == 1 || has_infinite_real_ ? Convention::infinite_phase : Convention::none;
  }
  if (infinite_phases_.size() > 1) return Convention::phases_at_infinity;
  const bool is_unbounded = !infinite_phases_.empty() && std::isinf(*infinite_phases_.begin());
  return is_unbounded ? Convention::infinite_phase : Convention::none;
}

ComplexSum::Log ComplexSum::log(const Row& row) const {
  if (is_invalid()) return {non_finite(kNaN), non_finite(kNaN)};
  if (!infinite_phases_.empty()) return infinite_log(row);
  if (peak_ == -kInfinity) return {non_finite(-kInfinity), row.enclose(0)};
  return finite_log(row);
}

ComplexSum::Log ComplexSum::infinite_log(const Row& row) const {
  const double phase = *infinite_phases_.begin();
  if (infinite_phases_.size() == 1 && std::isfinite(phase)) {
    const auto [cosine, sine] = Interval::cos_sin(phase);
    return {non_finite(kInfinity), row.enclose(angle(cosine, sine))};
  }
  const bool cosines_agree = cosine_signs_.size() == 1;
  const bool sines_agree = sine_signs_.size() == 1;
  if (cosines_agree && sines_agree) {
    const Interval diagonal = angle(*cosine_signs_.begin(), *sine_signs_.begin());
    return {non_finite(kInfinity), row.enclose(diagonal)};
  }
  return {non_finite(cosines_agree || sines_agree ? kInfinity : kNaN), non_finite(kNaN)};
}

ComplexSum::Log ComplexSum::finite_log(const Row& row) const {
  // |lead + rest|^2 - 1, using that |lead| is exactly 1.
  const Interval excess =
      (lead_re_ * rest_re_ + lead_im_ * rest_im_) * 2 + square(rest_re_) + square(rest_im_);
  const Interval re = lead_re_ + rest_re_;
  const Interval im = lead_im_ + rest_im_;
  const double scale =
      std::fabs(peak_) + rest_size_.approximate() / std::hypot(re.approximate(), im.approximate());
  const double lead_phase = std::atan2(lead_im_.approximate(), lead_re_.approximate());
  return {row.enclose(log1p(excess) / 2 + peak_, scale),
          row.enclose(angle(re, im), scale + std::fabs(lead_phase))};
}

}  // namespace lastbit::oracle
