#pragma once

#include "lastbit/runtime.h"

namespace lastbit {

/// Throws Unavailable unless is_available(target).
void require(Target target);

}  // namespace lastbit
