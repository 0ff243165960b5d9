// The naive variants: what people really write. They are graded and timed beside the kernels, and
// are not installed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/op.h"

namespace lastbit::naive {

struct Variant {
  std::string name;
  std::string description;
  Kernel kernel;
};

/// The variants of the op called `name`.
struct Variants {
  std::string name;
  std::vector<Variant> variants;
};

/// The one variant of the ops in the folder `name` that runs on a GPU.
struct CudaVariant {
  std::string name;
  Variant variant;
};

const std::vector<Variant>& variants(std::string_view op);

/// As lastbit::run, but all inputs must have one dtype, and be where the variant runs.
Tensor run(const Call& call, const Variant& variant, const std::optional<Tensor>& out = {});

}  // namespace lastbit::naive
