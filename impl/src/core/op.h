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
  /// Tells the ops of a group apart, as a value of an enum of theirs.
  int variant = 0;

  [[nodiscard]] const std::string& folder() const { return group.empty() ? name : group; }
};

inline const Op& find_op(std::string_view name) { return Registry<Op>::find("op", name); }

/// The build defines this for each folder and target, from cpu/kernel.cpp.in. The tag is
/// `struct <folder>_tag`.
template <class Tag, Target kTarget>
void cpu_kernel(const Plan& plan);

#ifdef LASTBIT_BUILT_TARGETS
/// For the kernels' own library, whose build says how many of kTargets it has.
template <class Tag>
constexpr std::array<Kernel, kTargets.size()> cpu_kernels() {
  return []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array<Kernel, kTargets.size()>{cpu_kernel<Tag, kTargets[kIndex]>...};
  }
  (std::make_index_sequence<LASTBIT_BUILT_TARGETS>());
}

/// Registers the ops that share one folder's code.
template <class Tag>
struct OpGroup {
  const char* name;

  template <class Variant = int>
  [[nodiscard]] Registry<Op> add(Signature signature, GeometryOf geometry,
                                 Variant variant = {}) const {
    return Registry<Op>(
        {std::move(signature), geometry, cpu_kernels<Tag>(), name, static_cast<int>(variant)});
  }
};
#endif

}  // namespace lastbit
