// The compiled subjects: lastbit's own, the C library, Boost.Math, and users' shared libraries.
#pragma once

#include <functional>
#include <string>

#include "subjects/subject.h"

namespace lastbit::accuracy {

/// A subject for however many ops it has.
struct Provider {
  Subject subject;
  std::function<bool(const std::string& op, DType dtype)> offers;
  /// A plain C function is called as float(float) or double(double), whichever is asked for, and
  /// only one of those is right.
  bool is_untyped = false;
};

/// "libm", "boost", or one of subjects(op). Throws std::invalid_argument.
Provider built_in(const std::string& name);

/// The symbol is a lastbit_subject or a function. The library stays loaded. Throws
/// std::invalid_argument.
Provider from_library(const std::string& path, const std::string& symbol);

}  // namespace lastbit::accuracy
