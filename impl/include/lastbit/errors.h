#pragma once

#include <stdexcept>

namespace lastbit {

/// An argument has the wrong dtype. A dim out of range throws std::out_of_range, and any other bad
/// argument std::invalid_argument.
class TypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The request is sound, but this machine or this build cannot carry it out.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lastbit
