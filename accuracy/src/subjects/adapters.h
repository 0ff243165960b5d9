#pragma once

#include "lastbit/subject.h"
#include "subjects/providers.h"

/// lastbit's own kernels, offered as anybody else's are.
LASTBIT_SUBJECT lastbit_kernels;

namespace lastbit::accuracy {

/// Throws std::invalid_argument, or Unavailable.
Provider from_abi(const std::string& name, const lastbit_subject& subject);

Provider c_library();
Provider boost_math();

/// Null where there is none.
struct ScalarFunction {
  float (*in_float)(float) = nullptr;
  double (*in_double)(double) = nullptr;
};

/// Applies lookup(op) to each element, for the ops that are functions of one number.
Provider from_scalars(std::string name, std::string description,
                      std::function<ScalarFunction(const std::string&)> lookup);

}  // namespace lastbit::accuracy
