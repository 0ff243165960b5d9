#include "metric/metric.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "core/text.h"
#include "metric/noise.h"

namespace lastbit::accuracy {
namespace {

using Kind = oracle::Reference::Kind;

// As correctly_rounded(), but an overflow is an infinity in every format.
double expected_of(const oracle::Reference& reference, const Format& format) {
  switch (reference.kind) {
    case Kind::finite:
      return round_or_overflow(std::ldexp(reference.nearest, reference.ulp_exponent), format);
    case Kind::plus_infinity:
      return INFINITY;
    case Kind::minus_infinity:
      return -INFINITY;
    default:
      return NAN;
  }
}

// A format without infinities overflows to NaN, which is then graded as the infinity on r's side.
double with_overflow(double got, const oracle::Reference& reference, const Format& format) {
  if (format.has_infinities || !std::isnan(got) || reference.kind == Kind::nan) return got;
  return std::copysign(INFINITY, expected_of(reference, format));
}

// What an infinity counts for, in ULP of r: the value that would follow the format's largest. In
// float8 a budget's few ULP are much of a binade, so for a result within range it counts for more.
double overflow_in_ulps(const oracle::Reference& reference, const Format& format) {
  const double beyond = std::ldexp(1, format.max_exponent + 1 - reference.ulp_exponent);
  if (!format.is_float8()) return beyond;
  const double top = largest(format);
  const auto in_ulps = [&](double x) { return std::ldexp(x, -reference.ulp_exponent); };
  const bool is_in_range = std::fabs(reference.nearest + reference.offset) <= in_ulps(top);
  return is_in_range ? 2 * beyond : in_ulps(top + ulp(top, format));
}

// |got - r| / ulp(r).
double ulps_apart(double got, const oracle::Reference& reference, const Format& format) {
  const double units = std::isinf(got) ? std::copysign(overflow_in_ulps(reference, format), got)
                                       : std::ldexp(got, -reference.ulp_exponent);
  return std::min(std::fabs(units - reference.nearest - reference.offset), kLargestError);
}

// got minus the correctly rounded phase, after moving it by whole turns to that one's side of the
// cut.
double phase_apart(double got, const oracle::Reference& reference) {
  constexpr double kTurnHi = 2 * std::numbers::pi;
  constexpr double kTurnLo = 0x1.1a62633145c07p-52;
  const double nearest = std::ldexp(reference.nearest, reference.ulp_exponent);
  const double turns = std::round((got - nearest) / kTurnHi);
  return (std::fma(-turns, kTurnHi, got) - nearest) - turns * kTurnLo;
}

double ulps_off(double got, const oracle::Reference& reference, const Rules& rules) {
  if (!rules.is_phase || !std::isfinite(got)) return ulps_apart(got, reference, rules.format);
  const double units = std::ldexp(phase_apart(got, reference), -reference.ulp_exponent);
  return std::min(std::fabs(units - reference.offset), kLargestError);
}

// Whether a phase outside [-pi, pi] is right modulo 2 pi, to its own, coarser ULP.
bool is_right_unwrapped(double got, const oracle::Reference& reference, const Rules& rules) {
  const double spacing = ulp(got, rules.format);
  // Each element of a scan may have added a turn, and rounded the phase again.
  const double turns = std::fabs(got) / (2 * std::numbers::pi);
  const double noise = std::hypot(reference.noise.deviation, spacing * std::sqrt(turns));
  return std::fabs(got) <= rules.largest_phase &&
         std::fabs(phase_apart(got, reference)) <=
             allowed_error(tolerance(rules.budget), spacing, reference.scale, noise);
}

// In ULP. Where the error saturates, the noise shrinks with it, so that their ratio stays true.
double noise_beside(double error, double got, const oracle::Reference& reference) {
  const double deviation = reference.noise.deviation;
  if (error < kLargestError) return std::ldexp(deviation, -reference.ulp_exponent);
  const double exact = std::ldexp(reference.nearest, reference.ulp_exponent);
  return kLargestError * (deviation / std::fabs(got - exact));
}

double allowed_beside(const Budget& budget, double noise, const oracle::Reference& reference) {
  return allowed_error(budget, 1.0, std::ldexp(reference.scale, -reference.ulp_exponent), noise);
}

Grade grade_finite(double got, const oracle::Reference& reference, const Rules& rules) {
  const Format& format = rules.format;
  const double expected = expected_of(reference, format);
  if (std::isinf(got) && got == expected) return {};
  const bool is_angle = rules.is_phase && std::isfinite(got);
  const double error = ulps_off(got, reference, rules);

  const Budget budget = tolerance(rules.budget);
  const double noise = budget.noise == 0 ? 0 : noise_beside(error, got, reference);
  // An input that is chosen need not be a value of a narrower output's format.
  const bool must_be_exact =
      reference.is_choice && reference.offset == 0 && !budget.allows_conventions;
  const double allowed = must_be_exact ? 0 : allowed_beside(budget, noise, reference);
  const bool beyond = error - reference.radius > allowed;
  const double unit = allowed_ulps(unit_budget(format), reference);

  if (beyond && (std::isinf(got) || std::isinf(expected))) return {Fault::wrong_class};
  if (is_angle && std::fabs(got) > round_to(std::numbers::pi, format)) {
    return {Fault::phase_out_of_range};
  }
  // The noise allows for a flush, which is still worth a remark.
  const bool is_notable = rules.budget ? beyond : error - reference.radius > unit;
  if (is_notable && got == 0 && expected != 0 && std::fabs(expected) < least_normal(format)) {
    return {Fault::flushed_subnormal};
  }
  if (rules.has_signed_zeros && got == 0 && expected == 0 &&
      std::signbit(got) != std::signbit(expected)) {
    return {Fault::wrong_zero_sign};
  }

  const double size = std::fabs(reference.nearest + reference.offset);
  const bool wrapped = is_angle && std::fabs(got - expected) > std::numbers::pi;
  const bool is_by_noise = budget.noise > 0 && !reference.noise.overflows;
  Grade result{
      .error = Error{
          .ulps = error,
          .budget_share = rules.budget && error > 0 ? std::min(error / allowed, kLargestError) : 0,
          .distance = wrapped ? std::ceil(error) : distance(got, expected, format),
          .relative = std::fabs(expected) < least_normal(format) ? 0 : error / size,
          .ulps_needed = error / unit,
          .over_noise = is_by_noise && error > 0 ? std::min(error / noise, kLargestError) : 0}};
  if (rules.budget && error + reference.radius > allowed) {
    result.fault = beyond ? Fault::over_budget : Fault::undecided;
  }
  if (!rules.budget && (beyond || result.error->ulps_needed > gross_limit(format))) {
    result.fault = beyond ? Fault::over_noise : Fault::gross_error;
  }
  return result;
}

Grade grade_by_our_conventions(double got, const oracle::Reference& reference, const Rules& rules) {
  if (reference.kind == Kind::undecided) return {Fault::undecided};
  const double expected = expected_of(reference, rules.format);
  if (reference.kind != Kind::finite) {
    if (got == expected || (std::isnan(got) && std::isnan(expected))) return {};
    return {Fault::wrong_class};
  }
  Grade result = std::isnan(got) ? Grade{Fault::wrong_class} : grade_finite(got, reference, rules);
  result.is_nonzero = expected != 0 && std::isfinite(expected);
  if (result.is_nonzero && (!result.fault || result.fault == Fault::gross_error)) {
    const Budget limit = tolerance(rules.budget);
    const double error_of_zero = std::fabs(reference.nearest + reference.offset);
    const bool is_excused = limit.noise > 0 && reference.noise.overflows;
    result.is_told_from_zero =
        !is_excused && error_of_zero - reference.radius > allowed_ulps(limit, reference);
  }
  return result;
}

// GPUs clamp what overflows float8, where ml_dtypes and JAX do not.
bool is_saturated(double got, const oracle::Reference& reference, const Format& format) {
  if (!format.is_float8() || std::fabs(got) != largest(format)) return false;
  return expected_of(reference, format) == std::copysign(INFINITY, got);
}

bool is_off(Fault fault) {
  return fault == Fault::wrong_class || fault == Fault::over_noise || fault == Fault::over_budget;
}

}  // namespace

Budget contract_budget(std::string_view op, DType dtype) {
  if (dtype == DType::complex128) return {1, 0x1p-50};
  const bool is_sum = op == "sum" || op == "mean" || op == "cumsum" || op == "segment_reduce";
  if (dtype == DType::float64) return {1, is_sum ? 0 : 0x1p-56};
  return {0.51, is_sum ? 0 : 0x1p-45};
}

double accumulator_roundoff(const Format& format) {
  return std::ldexp(1, -std::max(format.precision, oracle::kFloat32.precision));
}

Budget ulp_budget(double ulps, DType dtype) {
  if (!(ulps >= 0 && std::isfinite(ulps))) {
    throw std::invalid_argument(text("ulps is ", ulps, ", but must be finite and at least 0"));
  }
  return {ulps, ulps * accumulator_roundoff(format_of(dtype)), true};
}

Budget noise_budget(double times) {
  if (!(times > 0 && std::isfinite(times))) {
    throw std::invalid_argument(text("noise is ", times, ", but must be finite and above 0"));
  }
  return {0, 0, true, times};
}

Budget tolerance(const std::optional<Budget>& budget) {
  return budget.value_or(Budget{0, 0, true, kNoiseLimit});
}

double gross_limit(const Format& format) {
  return std::ldexp(1, std::max(format.precision / 2, 2));
}

Budget unit_budget(const Format& format) { return {1, accumulator_roundoff(format), true}; }

double allowed_ulps(const Budget& budget, const oracle::Reference& reference) {
  return allowed_beside(budget, budget.noise == 0 ? 0 : noise_beside(0, 0, reference), reference);
}

Grade grade(double got, const oracle::Reference& reference, const Rules& rules) {
  if (is_saturated(got, reference, rules.format) && tolerance(rules.budget).allows_conventions) {
    return {.convention = Convention::saturation};
  }
  got = with_overflow(got, reference, rules.format);
  const Grade result = grade_by_our_conventions(got, reference, rules);
  if (!result.fault || result.fault == Fault::undecided) return result;
  if (rules.budget && !rules.budget->allows_conventions) return result;
  if (result.fault == Fault::phase_out_of_range && is_right_unwrapped(got, reference, rules)) {
    return {.convention = Convention::unwrapped_phase};
  }
  if (reference.convention != Convention::none) return {.convention = reference.convention};
  if (reference.noise.overflows && tolerance(rules.budget).noise > 0 && is_off(*result.fault)) {
    return {.fault = Fault::shared_overflow, .is_nonzero = result.is_nonzero};
  }
  return result;
}

std::optional<double> error_for_ranking(double got, const oracle::Reference& reference,
                                        const Rules& rules) {
  got = with_overflow(got, reference, rules.format);
  const Grade result = grade(got, reference, rules);
  if (result.fault == Fault::undecided || result.convention != Convention::none) return {};
  const bool is_finite = std::isfinite(got) && reference.kind == Kind::finite;
  if (result.fault == Fault::shared_overflow && !is_finite) return INFINITY;
  if (result.fault == Fault::wrong_class) return INFINITY;
  return result.fault || result.error ? ulps_off(got, reference, rules) : 0;
}

double correctly_rounded(const oracle::Reference& reference, const Format& format) {
  const double expected = expected_of(reference, format);
  return std::isinf(expected) && !format.has_infinities ? NAN : expected;
}

long double nearly_exact(const oracle::Reference& reference) {
  if (reference.kind != Kind::finite) return correctly_rounded(reference, oracle::kFloat64);
  const long double offset = std::round(reference.offset * 1024) / 1024;
  // Adding a zero offset would lose the sign of a zero.
  return std::ldexp(offset == 0 ? reference.nearest : reference.nearest + offset,
                    reference.ulp_exponent);
}

}  // namespace lastbit::accuracy
