#include "accuracy/metric.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "core/text.h"

namespace lastbit::accuracy {
namespace {

using Kind = oracle::Reference::Kind;

// |got - r| / ulp(r), with an infinity standing for 2^(max_exponent + 1).
double ulps_apart(double got, const oracle::Reference& reference, const Format& format) {
  const double units =
      std::isinf(got)
          ? std::ldexp(std::copysign(1, got), format.max_exponent + 1 - reference.ulp_exponent)
          : std::ldexp(got, -reference.ulp_exponent);
  return std::min(std::fabs(units - reference.nearest - reference.offset), kLargestError);
}

// Likewise, after moving a finite phase by whole turns to the exact one's side of the cut.
double ulps_around(double got, const oracle::Reference& reference) {
  constexpr double kTurnHi = 2 * std::numbers::pi;
  constexpr double kTurnLo = 0x1.1a62633145c07p-52;
  const double nearest = std::ldexp(reference.nearest, reference.ulp_exponent);
  const double turns = std::round((got - nearest) / kTurnHi);
  const double apart = (std::fma(-turns, kTurnHi, got) - nearest) - turns * kTurnLo;
  return std::min(std::fabs(std::ldexp(apart, -reference.ulp_exponent) - reference.offset),
                  kLargestError);
}

Grade grade_finite(double got, const oracle::Reference& reference, const Rules& rules) {
  const Format& format = rules.format;
  const double expected = correctly_rounded(reference, format);
  if (std::isinf(got) && got == expected) return {};
  const bool is_angle = rules.is_phase && std::isfinite(got);
  const double error = is_angle ? ulps_around(got, reference) : ulps_apart(got, reference, format);

  // Telling an overflow or a flush from a rounding needs some tolerance, even without a budget.
  const Budget budget = rules.budget.value_or(Budget{1, std::ldexp(1, -format.precision)});
  const double slack =
      budget.scale_factor == 0
          ? 0
          : budget.scale_factor * std::ldexp(reference.scale, -reference.ulp_exponent);
  const double allowed = budget.ulps + slack;
  const bool beyond = error - reference.radius > allowed;

  if (beyond && (std::isinf(got) || std::isinf(expected))) return {Fault::wrong_class};
  if (is_angle && std::fabs(got) > round_to(std::numbers::pi, format)) {
    return {Fault::phase_out_of_range};
  }
  if (got == 0 && expected != 0 && std::fabs(expected) < least_normal(format) &&
      error - reference.radius > std::min(budget.ulps, 1.0) + slack) {
    return {Fault::flushed_subnormal};
  }
  if (rules.has_signed_zeros && got == 0 && expected == 0 &&
      std::signbit(got) != std::signbit(expected)) {
    return {Fault::wrong_zero_sign};
  }

  const double size = std::fabs(reference.nearest + reference.offset);
  const bool wrapped = is_angle && std::fabs(got - expected) > std::numbers::pi;
  Grade result{
      .error = Error{
          .ulps = error,
          .budget_share = rules.budget && error > 0 ? std::min(error / allowed, kLargestError) : 0,
          .distance = wrapped ? std::ceil(error) : distance(got, expected, format),
          .relative = std::fabs(expected) < least_normal(format) ? 0 : error / size}};
  if (rules.budget && error + reference.radius > allowed) {
    result.fault = beyond ? Fault::over_budget : Fault::undecided;
  }
  return result;
}

}  // namespace

Budget contract_budget(DType dtype) {
  if (dtype == DType::float64) return {1, 0x1p-56};
  if (dtype == DType::complex128) return {1, 0x1p-50};
  return {0.51, 0x1p-45};
}

Budget ulp_budget(double ulps, DType dtype) {
  if (!(ulps >= 0 && std::isfinite(ulps))) {
    throw std::invalid_argument(text("ulps is ", ulps, ", but must be finite and at least 0"));
  }
  return {ulps, std::ldexp(ulps, -format_of(dtype).precision)};
}

std::string_view name(Fault fault) {
  constexpr std::array kNames = {
      "over_budget", "wrong_class", "flushed_subnormal", "wrong_zero_sign", "phase_out_of_range",
      "unwritten",   "stray_write", "wrong_shape",       "wrong_dtype",     "changed_input",
      "exception",   "crash",       "undecided"};
  return kNames.at(static_cast<std::size_t>(fault));
}

bool is_failure(std::string_view fault, bool has_budget) {
  if (fault == name(Fault::undecided)) return false;
  return has_budget ||
         (fault != name(Fault::flushed_subnormal) && fault != name(Fault::wrong_zero_sign) &&
          fault != name(Fault::phase_out_of_range));
}

Grade grade(double got, const oracle::Reference& reference, const Rules& rules) {
  if (reference.kind == Kind::undecided) return {Fault::undecided};
  if (reference.kind == Kind::finite && !std::isnan(got))
    return grade_finite(got, reference, rules);
  const double expected = correctly_rounded(reference, rules.format);
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return {};
  return {Fault::wrong_class};
}

double correctly_rounded(const oracle::Reference& reference, const Format& format) {
  switch (reference.kind) {
    case Kind::finite:
      return round_to(std::ldexp(reference.nearest, reference.ulp_exponent), format);
    case Kind::plus_infinity:
      return INFINITY;
    case Kind::minus_infinity:
      return -INFINITY;
    default:
      return NAN;
  }
}

long double nearly_exact(const oracle::Reference& reference) {
  if (reference.kind != Kind::finite) return correctly_rounded(reference, oracle::kFloat64);
  const long double offset = std::round(reference.offset * 1024) / 1024;
  return std::ldexp(reference.nearest + offset, reference.ulp_exponent);
}

}  // namespace lastbit::accuracy
