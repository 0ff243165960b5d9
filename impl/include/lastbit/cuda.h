// The CUDA back end. Any op runs on it when its tensors are on a GPU: see Device in tensor.h.
#pragma once

#include <optional>
#include <string>

namespace lastbit::cuda {

/// Whether this build has the CUDA kernels.
bool is_built();

/// Why they cannot run here, or nothing if they can. Safe to call with no driver installed.
const std::optional<std::string>& unavailable_reason();

/// Throws Unavailable.
std::string device_name(int index = 0);

}  // namespace lastbit::cuda
