// A call on the host that is checked and planned once, and can then run on other memory.
#pragma once

#include <span>

#include "core/checks.h"
#include "core/op.h"

namespace lastbit {

/// The second half of make_plan(), for a call and an output that have passed their checks.
Plan lay_out(const Op& op, const Call& call, Outline outline, Tensor output);

class PlannedCall {
 public:
  /// `outline` is what check_call() gave for the call. The output is checked here.
  PlannedCall(const Op& op, Call call, Outline outline, Tensor output);

  [[nodiscard]] const Tensor& output() const { return plan_.output; }
  [[nodiscard]] std::int64_t elements() const { return elements_; }

  /// False if the plan holds values that were read from a tensor, as that of a segment op does.
  [[nodiscard]] bool can_rebind() const { return !plan_.segments; }

  /// Moves the inputs and the output to memory with the same layouts, and repeats the checks that
  /// depend on addresses. If it throws, the call must not run until a later rebind() succeeds.
  void rebind(std::span<void* const> inputs, void* output);

  /// On the current target.
  void run() const;

 private:
  const Op* op_;
  Call call_;
  Plan plan_;
  std::int64_t elements_;
};

}  // namespace lastbit
