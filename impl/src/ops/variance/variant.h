#pragma once

#include <cstdint>

namespace lastbit {

enum class Spread : std::uint8_t { variance, deviation };

}  // namespace lastbit
