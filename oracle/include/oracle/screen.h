// Quick estimates in hardware arithmetic, for real inputs. They are not certified: whoever uses one
// must confirm with solve() whatever depends on its last bits, and audit a sample of the rest.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "oracle/oracle.h"

namespace lastbit::oracle {

/// The exact result should lie within `radius` of `value`. A NaN or an infinity stands for its
/// class, and an infinity also for any result beyond the range of Real.
template <class Real>
struct Estimate {
  Real value = 0;
  /// Infinite where the screen does not know.
  Real radius = std::numeric_limits<Real>::infinity();
  /// As Reference::scale.
  Real scale = 0;

  [[nodiscard]] bool is_known() const { return radius != std::numeric_limits<Real>::infinity(); }
};

bool has_screen(const std::string& op);

/// Estimates every result, in row-major order. All inputs have the shape (rows, length), with a
/// length of 1 for a pointwise op. The op must have a screen.
void screen(const Problem& rows, std::vector<Estimate<double>>& estimates);
void screen(const Problem& rows, std::vector<Estimate<long double>>& estimates);

/// The noise of each of those results.
void expect_noise(const Problem& rows, std::span<const Estimate<double>> estimates,
                  std::vector<Noise>& noises);
void expect_noise(const Problem& rows, std::span<const Estimate<long double>> estimates,
                  std::vector<Noise>& noises);

}  // namespace lastbit::oracle
