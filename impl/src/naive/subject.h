// The built-in subjects: every implementation of an op that can be graded and timed by name.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lastbit/call.h"

namespace lastbit {

struct Subject {
  std::string name;
  std::string description;
  /// Writes the call's result to the tensor.
  std::function<void(const Call&, const Tensor&)> run;
};

/// "lastbit", "lastbit:<target>" for each target available here, and "naive:<variant>" for each.
std::vector<Subject> subjects(std::string_view op);

}  // namespace lastbit
