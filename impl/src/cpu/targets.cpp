#include "cpu/targets.h"

#include <hwy/targets.h>

#include <algorithm>
#include <atomic>

#include "core/text.h"
#include "lastbit/errors.h"

namespace lastbit {
namespace {

std::atomic<Target>& chosen_target() {
  static std::atomic<Target> target =
      *std::find_if(kTargets.rbegin(), kTargets.rend(), is_available);
  return target;
}

constexpr std::string_view kRebuild = "build it here, or with -DLASTBIT_TARGETS=all";

bool is_built(Target target) { return static_cast<int>(target) < LASTBIT_BUILT_TARGETS; }

bool processor_runs(Target target) {
#if HWY_ARCH_X86
  // Highway asks the processor anew on every call.
  static const std::int64_t supported = hwy::SupportedTargets();
  if (target == Target::avx2) return (supported & HWY_AVX2) != 0;
  if (target == Target::avx512) return (supported & HWY_AVX3) != 0;
#endif
  return target == Target::scalar;
}

}  // namespace

bool is_available(Target target) { return is_built(target) && processor_runs(target); }

bool is_tuned(Target target) { return static_cast<int>(target) + 1 > LASTBIT_UNTUNED_TARGETS; }

std::optional<std::string> unavailable_reason(Target target) {
  if (!processor_runs(target))
    return text("this processor cannot run the ", name(target), " kernels");
  if (!is_built(target)) return text("this lastbit has no ", name(target), " kernels; ", kRebuild);
  return {};
}

void require(Target target) {
  if (!is_available(target)) throw Unavailable(unavailable_reason(target).value());
}

std::optional<std::string> processor_mismatch() {
  const Target best = *std::find_if(kTargets.rbegin(), kTargets.rend(), processor_runs);
  const Target built_for = kTargets[LASTBIT_BUILT_TARGETS - 1];
  if (LASTBIT_IS_NATIVE == 0 || best == built_for) return {};
  return text("lastbit was built for a processor with ", name(built_for),
              ", but this one's fastest ", "target is ", name(best),
              ". Its results are the same, but its kernels are slower ", "than they could be; ",
              kRebuild);
}

Target current_target() { return chosen_target(); }

void set_target(Target target) {
  require(target);
  chosen_target() = target;
}

}  // namespace lastbit
