#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lastbit {

/// The instruction sets that the CPU kernels are built for. All give the same bits.
enum class Target : std::uint8_t { scalar, avx2, avx512 };

/// From the slowest to the fastest.
inline constexpr std::array kTargets = {Target::scalar, Target::avx2, Target::avx512};

std::string_view name(Target target);

/// The inverse of name(). Throws std::invalid_argument.
Target parse_target(std::string_view text);

/// Whether this build has the target and this processor runs it.
bool is_available(Target target);

/// The target of calls that name none: the fastest available, until set_target().
Target current_target();

/// Forces a target for the whole process. Throws Unavailable.
void set_target(Target target);

/// The most threads that a call uses: one per core, until set_num_threads().
int get_num_threads();

/// Sets the thread count, from 1 to 1024, for the whole process. Results do not depend on it.
/// The child of a fork uses one thread if its parent's calls had used more.
void set_num_threads(std::int64_t count);

}  // namespace lastbit
