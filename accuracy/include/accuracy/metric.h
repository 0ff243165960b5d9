// Grading one number, as docs/contract.md defines it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "accuracy/format.h"

namespace lastbit::accuracy {

/// An output passes when |got - r| <= ulps * ulp(r) + scale_factor * S.
struct Budget {
  double ulps;
  double scale_factor;
};

/// What lastbit's kernels promise.
Budget contract_budget(DType dtype);

/// `ulps`, and as many unit roundoffs of the scale. Throws std::invalid_argument.
Budget ulp_budget(double ulps, DType dtype);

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
};

std::string_view name(Fault fault);

/// Whether the fault with this name fails a subject. Without a budget only gross faults do.
bool is_failure(std::string_view fault, bool has_budget);

/// Errors saturate here, so that their sums stay finite.
inline constexpr double kLargestError = 1e290;

struct Rules {
  Format format;
  std::optional<Budget> budget;
  bool has_signed_zeros = false;
  /// The number is a phase: graded modulo 2 pi, and expected within [-pi, pi].
  bool is_phase = false;
};

struct Error {
  double ulps;
  /// The error over what the budget allows; 0 without a budget.
  double budget_share;
  /// Steps from the correctly rounded value.
  double distance;
  /// 0 where the exact result is below the least normal number.
  double relative;
};

struct Grade {
  std::optional<Fault> fault{};
  /// Absent for a right NaN or infinity, and for the faults that are never averaged in.
  std::optional<Error> error{};
};

Grade grade(double got, const oracle::Reference& reference, const Rules& rules);

/// The exact result rounded to the format. NaN if it is undecided.
double correctly_rounded(const oracle::Reference& reference, const Format& format);

/// The exact result, rounded to 2^-10 ULP.
long double nearly_exact(const oracle::Reference& reference);

}  // namespace lastbit::accuracy
