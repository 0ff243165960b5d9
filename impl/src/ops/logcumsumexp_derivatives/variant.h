#pragma once

#include <cstdint>

namespace lastbit {

enum class PrefixDerivative : std::uint8_t { backward, jvp };

}  // namespace lastbit
