// Grading one number, as docs/contract.md defines it.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metric/format.h"

namespace lastbit::accuracy {

/// An output passes when |got - r| <= ulps * ulp(r) + scale_factor * S + noise * its expected
/// noise.
struct Budget {
  double ulps;
  double scale_factor;
  /// Whether another choice than lastbit's passes, where the mathematics leaves room.
  bool allows_conventions = false;
  double noise = 0;

  bool operator==(const Budget&) const = default;
};

/// The error that a budget allows a result of this ULP, scale S and noise, in the unit that those
/// are given in. Every comparison with a budget goes through here.
template <class Real>
constexpr Real allowed_error(const Budget& budget, Real ulp, Real scale, Real noise = 0) {
  // A scale or a noise in ULP can overflow, and a factor of 0 must still allow nothing for it.
  return budget.ulps * ulp + budget.scale_factor * (budget.scale_factor == 0 ? 0 : scale) +
         budget.noise * (budget.noise == 0 ? 0 : noise);
}

/// The same in ULP.
double allowed_ulps(const Budget& budget, const oracle::Reference& reference);

/// What lastbit's kernels promise.
Budget contract_budget(std::string_view op, DType dtype);

/// The unit roundoff of the sums behind a result. Kernels of 16-bit formats accumulate in float32,
/// and an allowance of their own roundoff would exceed a long sum itself.
double accumulator_roundoff(const Format& format);

/// `ulps`, and as many accumulator roundoffs of the scale. Throws std::invalid_argument.
Budget ulp_budget(double ulps, DType dtype);

/// This many times the expected noise. Throws std::invalid_argument.
Budget noise_budget(double times);

/// The budget, or without one kNoiseLimit times the noise.
Budget tolerance(const std::optional<Budget>& budget);

/// The Error::ulps_needed beyond which an error is gross: half of the bits, and in float8 two.
double gross_limit(const Format& format);

/// That of `--ulps 1`, which is the unit of Error::ulps_needed.
Budget unit_budget(const Format& format);

enum class Fault : std::uint8_t {
  over_budget,
  wrong_class,
  flushed_subnormal,
  wrong_zero_sign,
  phase_out_of_range,
  unwritten,
  stray_write,
  wrong_shape,
  wrong_dtype,
  changed_input,
  exception,
  crash,
  undecided,
  gross_error,
  time_out,
  changed_mode,
  over_noise,
  rms_over_noise,
  shared_overflow,
};

std::string_view name(Fault fault);
Fault parse_fault(std::string_view text);
std::vector<std::string_view> fault_names();

constexpr bool ends_process(Fault fault) {
  return fault == Fault::crash || fault == Fault::time_out;
}

/// A fault of a call as a whole.
struct CallFault {
  Fault kind;
  std::string message;

  /// Whether the output was still computed.
  [[nodiscard]] bool leaves_output() const {
    return kind == Fault::changed_mode || kind == Fault::changed_input ||
           kind == Fault::stray_write;
  }
};

using oracle::Convention;

std::string_view name(Convention convention);

/// Each convention's name, and what lastbit does there.
std::map<std::string_view, std::string_view> conventions();

/// Errors saturate here, so that their sums stay finite.
inline constexpr double kLargestError = 1e290;

struct Rules {
  Format format;
  std::optional<Budget> budget;
  bool has_signed_zeros = false;
  /// The number is a phase: graded modulo 2 pi, and expected within [-pi, pi].
  bool is_phase = false;
  /// No phase of the inputs unwraps to more. Without this limit, a phase so large that its ULP is a
  /// whole turn would always be right.
  double largest_phase = std::numeric_limits<double>::infinity();
};

struct Error {
  double ulps;
  /// The error over what the budget allows; 0 without a budget.
  double budget_share;
  /// Steps from the correctly rounded value.
  double distance;
  /// 0 where the exact result is below the least normal number.
  double relative;
  /// The least N for which `--ulps N` would allow it.
  double ulps_needed = 0;
  /// The error over its expected noise; 0 under a budget that is not in noise.
  double over_noise = 0;
};

struct Grade {
  std::optional<Fault> fault{};
  /// Absent for a right NaN or infinity, and for the faults that are never averaged in.
  std::optional<Error> error{};
  /// Set, with neither of the above, where the subject makes another choice than lastbit.
  Convention convention = Convention::none;
  /// Whether the exact result rounds to a finite number other than 0.
  bool is_nonzero = false;
  /// Whether the output is within the tolerance, and 0 in its place would not have been.
  bool is_told_from_zero = false;
};

Grade grade(double got, const oracle::Reference& reference, const Rules& rules);

/// The error in ULP with nothing counted apart: 0 for a right NaN or infinity, and infinite for a
/// wrong class. Absent if the result is undecided, or differs by convention.
std::optional<double> error_for_ranking(double got, const oracle::Reference& reference,
                                        const Rules& rules);

/// The exact result rounded to the format. NaN if it is undecided, or overflows a format that has
/// no infinities.
double correctly_rounded(const oracle::Reference& reference, const Format& format);

/// The exact result, rounded to 2^-10 ULP.
long double nearly_exact(const oracle::Reference& reference);

}  // namespace lastbit::accuracy
