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

}  // namespace

bool is_available(Target target) {
#ifdef LASTBIT_X86
  // Highway asks the processor anew on every call.
  static const std::int64_t supported = hwy::SupportedTargets();
  if (target == Target::avx2) return (supported & HWY_AVX2) != 0;
  if (target == Target::avx512) return (supported & HWY_AVX3) != 0;
#endif
  return target == Target::scalar;
}

void require(Target target) {
  if (!is_available(target)) {
    throw Unavailable(text("this processor cannot run the ", name(target), " kernels"));
  }
}

Target current_target() { return chosen_target(); }

void set_target(Target target) {
  require(target);
  chosen_target() = target;
}

}  // namespace lastbit
