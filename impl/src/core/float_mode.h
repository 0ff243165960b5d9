#pragma once

#include <cfenv>

namespace lastbit {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, as every
/// error bound assumes. Then the caller's mode returns. Exception flags are left as they fall.
class StandardFloatMode {
 public:
  StandardFloatMode() {
    fegetmode(&saved_);
    fesetmode(FE_DFL_MODE);
  }
  ~StandardFloatMode() { fesetmode(&saved_); }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  femode_t saved_{};
};

}  // namespace lastbit
