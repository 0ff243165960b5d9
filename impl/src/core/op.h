#pragma once

#include <array>

#include "core/plan.h"
#include "core/registry.h"

namespace lastbit {

/// Carries out a plan whose output is not empty.
using Kernel = void (*)(const Plan&);

struct Op : Signature {
  GeometryOf geometry;
  /// Indexed by Target; null where the build lacks the target.
  std::array<Kernel, kTargets.size()> cpu;
  /// Ops that share their code share a folder of src/ops, and have its name here.
  std::string group{};

  [[nodiscard]] const std::string& folder() const { return group.empty() ? name : group; }
};

inline const Op& find_op(std::string_view name) { return Registry<Op>::find("op", name); }

/// The build defines this for each folder and target, from cpu/kernel.cpp.in. The tag is
/// `struct <folder>_tag`.
template <class Tag, Target kTarget>
void cpu_kernel(const Plan& plan);

template <class Tag>
constexpr std::array<Kernel, kTargets.size()> cpu_kernels() {
#ifdef LASTBIT_X86
  return {cpu_kernel<Tag, Target::scalar>, cpu_kernel<Tag, Target::avx2>,
          cpu_kernel<Tag, Target::avx512>};
#else
  return {cpu_kernel<Tag, Target::scalar>};
#endif
}

/// Registers the ops that share one folder's code.
template <class Tag>
struct Folder {
  const char* name;

  [[nodiscard]] Registry<Op> add(Signature signature, GeometryOf geometry) const {
    return Registry<Op>({std::move(signature), geometry, cpu_kernels<Tag>(), name});
  }
};

}  // namespace lastbit
