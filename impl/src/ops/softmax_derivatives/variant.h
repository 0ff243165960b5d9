#pragma once

#include <cstdint>

namespace lastbit {

enum class SoftmaxDerivative : std::uint8_t { symmetric, log_backward, log_jvp };

}  // namespace lastbit
