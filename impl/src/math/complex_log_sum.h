// log(sum of exp(z)) for complex z, as a fold whose merge is associative on special values too.
// docs/ops.md has the table that it implements. Both complex dtypes use the extended arithmetic.
#pragma once

#include "math/arithmetic.h"
#include "math/phasor.h"

LASTBIT_BEGIN_LANES

struct ComplexLogSum {
  using Element = Complex;
  static constexpr double kPadding[] = {-kInfinity, 0};

  /// Flags for the signs of the cosines and sines of elements with real part +inf, and for an
  /// invalid element.
  enum Flag : std::uint64_t {
    kCosPositive = 1,
    kCosNegative = 2,
    kSinPositive = 4,
    kSinNegative = 8,
    kInvalid = 16,
  };

  /// The sum is exp(peak) * (lead + rest / kExtendedUnit). Keeping the largest element's phasor
  /// apart from the rest lets a real part close to 0 go through log1p.
  struct State {
    Real peak;
    Phasor lead;
    Phasor rest;
    /// The range of the phases at +inf; empty when the lowest is above the highest.
    Real lowest_phase;
    Real highest_phase;
    Bits flags;
  };

  static LASTBIT_INLINE State identity() {
    return {-kInfinity, zero(), zero(), kInfinity, -kInfinity, 0};
  }

  static LASTBIT_INLINE State of(Complex z) {
    const Mask finite_phase = is_finite(z.im);
    const Phasor unit = unit_phasor(select(finite_phase, z.im, 0.0));
    State state{z.re, unit, zero(), kInfinity, -kInfinity, 0};
    if (!any(!(finite_phase && is_finite(z.re)))) return state;

    const Mask invalid = is_nan(z.re) || is_nan(z.im) || (is_finite(z.re) && !finite_phase);
    const Mask vanishes = invalid || z.re == -kInfinity;
    const Mask infinite = !invalid && z.re == kInfinity;
    state.peak = select(vanishes, -kInfinity, z.re);
    state.lead = select(vanishes, zero(), unit);
    state.lowest_phase = select(infinite, z.im, kInfinity);
    state.highest_phase = select(infinite, z.im, -kInfinity);
    // An infinite phase was replaced by 0 above, which gives it its positive cosine.
    state.flags = flag(invalid, kInvalid) | flag(infinite && unit.re.hi > 0.0, kCosPositive) |
                  flag(infinite && unit.re.hi < 0.0, kCosNegative) |
                  flag(infinite && (unit.im.hi > 0.0 || !finite_phase), kSinPositive) |
                  flag(infinite && (unit.im.hi < 0.0 || !finite_phase), kSinNegative);
    return state;
  }

  static LASTBIT_OUTLINE State merge(const State& a, const State& b) {
    const Mask rises = b.peak > a.peak;
    const Phasor lesser =
        select(rises, a.lead, b.lead) + scaled(select(rises, a.rest, b.rest), 1 / kExtendedUnit);
    const Phasor rest =
        select(rises, b.rest, a.rest) + lesser * exp_of_gap<Extended>(a.peak, b.peak);
    return {select(rises, b.peak, a.peak),
            select(rises, b.lead, a.lead),
            normalised(rest),
            min(a.lowest_phase, b.lowest_phase),
            max(a.highest_phase, b.highest_phase),
            a.flags | b.flags};
  }

  static LASTBIT_INLINE State push(const State& state, Complex z) { return merge(state, of(z)); }

  static LASTBIT_INLINE Complex result(const State& state) {
    const Phasor sum = normalised(state.lead + scaled(state.rest, 1 / kExtendedUnit));
    const Complex finite{rounded(log_modulus(state, sum) + state.peak), rounded(phase(sum))};
    const Mask invalid = has_bits(state.flags, kInvalid);
    const Mask infinite = state.peak == kInfinity;
    if (!any(invalid || infinite)) return finite;

    // With one phase at +inf, the sum is a multiple of its phasor and `finite` is the limit.
    const Mask one_phase =
        state.lowest_phase == state.highest_phase && is_finite(state.lowest_phase);
    const Mask cosines_conflict = has_bits(state.flags, kCosPositive | kCosNegative);
    const Mask sines_conflict = has_bits(state.flags, kSinPositive | kSinNegative);
    const Real diagonal = select(has_bits(state.flags, kCosNegative), 1.5, 0.5) *
                          select(has_bits(state.flags, kSinNegative), -1.0, 1.0) *
                          coefficients::kHalfPiHi;
    return {select(invalid || (cosines_conflict && sines_conflict), kNaN, finite.re),
            select(invalid || cosines_conflict || sines_conflict, kNaN,
                   select(infinite && !one_phase, diagonal, finite.im))};
  }

 private:
  static LASTBIT_INLINE Phasor zero() { return {{0.0, 0.0}, {0.0, 0.0}}; }

  static LASTBIT_INLINE Bits flag(Mask where, Flag which) {
    return to_bits(select(where, from_bits(Bits(which)), 0.0));
  }

  /// log |sum|. Its absolute error is about 2^-57 (sum of |terms of rest|) / |sum|.
  static LASTBIT_INLINE Twofold log_modulus(const State& state, Phasor sum) {
    // |sum|^2 - 1 = rest . (lead + sum), which stays accurate however small the rest is.
    const Twofold excess = scaled(normalised(dot(state.rest, state.lead + sum)), 1 / kExtendedUnit);
    // A sum of exponentials is never exactly 0, and one this small is all rounding error.
    Twofold norm = normalised(dot(sum, sum));
    norm.hi = max(norm.hi, 0x1p-200);
    const Mask cancels = norm.hi < 0.5;
    return scaled(log_extended(select(cancels, 0.0, 1.0), select(cancels, norm, excess)), 0.5);
  }
};

LASTBIT_END_LANES
