#pragma once

#include <optional>
#include <string>

#include "lastbit/runtime.h"

namespace lastbit {

/// Why is_available(target) is false, or nothing if it is true.
std::optional<std::string> unavailable_reason(Target target);

/// Throws Unavailable unless is_available(target).
void require(Target target);

/// False for a target that was compiled for a short build, since the building processor had a
/// faster one. It gives the same bits, but its speed means nothing.
bool is_tuned(Target target);

/// Says so if the build was made for another processor, and is slower here than it could be.
std::optional<std::string> processor_mismatch();

}  // namespace lastbit
