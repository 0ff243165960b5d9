// log(1 + exp(-|z|)) with a range of its own, for float64 results that are made from it.
#pragma once

#include "math/log.h"
#include "math/ranged.h"

LASTBIT_BEGIN_LANES

/// Relative error below 2^-58.
LASTBIT_INLINE RangedReal log1p_of_decay(Twofold z) {
  const RangedReal decay = exp_ranged(-abs(z));
  const Mask is_tiny = decay.exponent < -70.0;
  const Twofold plain = scaled(decay.mantissa, power_of_two(max(decay.exponent, -70.0)));
  return select(is_tiny, decay, RangedReal{log_extended(1.0, normalised(plain)), 0.0});
}

LASTBIT_END_LANES
