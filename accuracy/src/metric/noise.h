// How far results may stray from their expected noise, which is the standard deviation of the error
// that an honest implementation of the formula would have.
#pragma once

#include <cmath>

namespace lastbit::accuracy {

/// The largest error over noise of one output.
inline constexpr double kNoiseLimit = 16;

/// The largest root mean square of error over noise, among this many outputs. That of few outputs
/// varies more by chance, so their limit is wider.
inline double rms_limit(double count) { return 4 + 8 / std::sqrt(count); }

}  // namespace lastbit::accuracy
