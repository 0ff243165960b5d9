// Highway includes this file once for each target, and picks the one that the processor runs.
#include "screening/classify.h"

#ifndef HWY_TARGET_INCLUDE
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#define HWY_TARGET_INCLUDE "screening/classify.cpp"
#endif
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lastbit::accuracy::tally {
namespace HWY_NAMESPACE {

void classify_chunk(const double* __restrict outputs,
                    const oracle::Estimate<double>* __restrict estimates,
                    const double* __restrict noises, std::size_t count, const Limits limits,
                    Chunk* __restrict chunk) {
  const std::int64_t lowest = limits.format.min_exponent - limits.format.precision + 1;
  std::int64_t nonzero = 0;
  std::int64_t told_from_zero = 0;
  std::int64_t cancelling = 0;
  std::int64_t noisy = 0;
  const bool is_in_noise = limits.tolerance.noise > 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double got = outputs[i];
    const double value = estimates[i].value;
    const double radius = estimates[i].radius;
    const auto exact = InUlps::of(value, radius, limits.format);
    const double units = got * exact.per_ulp;
    const double distance = std::fabs(units - exact.nearest);
    const double error = std::fabs(units - exact.value);
    const double cancelled = estimates[i].scale * exact.per_ulp;
    const double noise = noises[i] * exact.per_ulp;
    const double allowed = allowed_error(limits.tolerance, 1.0, cancelled, noise);
    const double unit = allowed_error(limits.unit, 1.0, cancelled);
    const bool is_gross = error - exact.radius > limits.gross * unit;

    const bool is_finite = (std::fabs(value) < limits.largest) & (std::fabs(got) <= limits.largest);
    const bool has_one_sign = (bits(got) ^ bits(value)) >= 0;
    // The format's values between the two are one ULP apart, and `got` is no flush.
    const double least = exact.exponent == lowest ? 1 : limits.binade_start;
    const bool is_near = (distance == 0) | ((std::fabs(units) >= least) &
                                            (std::fabs(units) <= 2 * limits.binade_start));
    const bool is_beyond = error - exact.radius > allowed;
    const bool is_measured = is_finite & has_one_sign & is_near &
                             !exact.is_doubtful(got, limits.binade_start) &
                             (is_beyond | (error + exact.radius <= allowed)) &
                             (is_gross | (error + exact.radius <= limits.gross * unit));
    const bool both_nan = (got != got) & (value != value);
    const bool got_overflow = (has_one_sign & (std::fabs(got) > limits.largest)) |
                              (!limits.format.has_infinities & (got != got));
    const bool both_overflow = got_overflow & (std::fabs(value) > limits.overflow);
    const bool is_right_class =
        (radius <= std::numeric_limits<double>::max()) & (both_nan | both_overflow);

    const std::int64_t code = bin_of(error) + (distance != 0 ? kMisrounded : 0) +
                              (is_beyond  ? kBeyond
                               : is_gross ? kGross
                                          : 0) +
                              (cancelled != 0 ? kCancels : 0);
    const double share = error / allowed;
    const double need = error / unit;
    const double relative = error / std::fabs(exact.value);
    chunk->codes[i] = is_measured ? code : is_right_class ? kRightClass : kLeft;
    chunk->errors[i] = is_measured ? error : 0;
    chunk->shares[i] = (is_measured & (error > 0)) ? std::min(share, kLargestError) : 0;
    chunk->needs[i] = is_measured ? need : 0;
    chunk->relatives[i] =
        (is_measured & (std::fabs(exact.nearest) >= limits.binade_start)) ? relative : 0;
    chunk->distances[i] = is_measured ? distance : 0;
    const bool is_nonzero = is_measured & (exact.nearest != 0);
    const bool rules_out_zero = std::fabs(exact.value) - exact.radius > allowed;
    nonzero += is_nonzero ? 1 : 0;
    told_from_zero += (is_nonzero & !is_beyond & rules_out_zero) ? 1 : 0;
    const bool is_noisy = is_nonzero | (is_measured & (distance != 0));
    noisy += is_noisy ? 1 : 0;
    chunk->over_noises[i] = (is_noisy & is_in_noise) ? share * limits.tolerance.noise : 0;
    cancelling += (is_measured & (cancelled != 0)) ? 1 : 0;
  }
  chunk->nonzero = nonzero;
  chunk->told_from_zero = told_from_zero;
  chunk->cancelling = cancelling;
  chunk->noisy = noisy;
}

// Numbers that are not negative are ordered as their bits are.
double greatest_of(const double* values, std::size_t count) {
  std::int64_t most = 0;
  for (std::size_t i = 0; i < count; ++i) most = std::max(most, bits(values[i]));
  return std::bit_cast<double>(most);
}

}  // namespace HWY_NAMESPACE
}  // namespace lastbit::accuracy::tally
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lastbit::accuracy::tally {

HWY_EXPORT(classify_chunk);
HWY_EXPORT(greatest_of);

void classify(const double* outputs, const oracle::Estimate<double>* estimates,
              const double* noises, std::size_t count, const Limits& limits, Chunk& chunk) {
  HWY_DYNAMIC_DISPATCH(classify_chunk)(outputs, estimates, noises, count, limits, &chunk);
}

double greatest(const double* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(greatest_of)(values, count);
}

}  // namespace lastbit::accuracy::tally
#endif
