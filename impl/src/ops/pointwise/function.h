// A pointwise op is one file of functions/, with a struct <op>_op that derives from Pointwise and
// has
//
//   run(plan, engines)      which calls engines.map() with the formula for the plan's dtype
//   naive(T x, T other)     what people write, for the CPU and the GPU; `other` may be beta instead
//   kNaive                  that formula in words
#pragma once

#include <cmath>

#include "core/plan.h"
#include "lanes/lanes.h"

// There are no functions here to compile for the target, which Clang would warn of.
namespace lastbit::LASTBIT_TARGET {

struct Pointwise {
  static constexpr bool kTakesOther = false;
  static constexpr bool kTakesBeta = false;
  static constexpr bool kAcceptsComplex = false;
};

/// The Element of an op that takes `other`.
struct Pair {
  Real input;
  Real other;
};

/// What a formula with one real input derives from.
template <bool kWide>
struct OfOneReal {
  using Element = Real;
  static constexpr bool kIsWide = kWide;
  static constexpr double kPadding[] = {0};
};

}  // namespace lastbit::LASTBIT_TARGET
