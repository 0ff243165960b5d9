// Reads Python's built-in values. Each function returns false for any other type.
#pragma once

#include "bindings.h"

namespace lastbit::python {

inline bool read(nb::handle from, std::int64_t& to) {
  if (!PyLong_CheckExact(from.ptr())) return false;
  int overflow = 0;
  to = PyLong_AsLongLongAndOverflow(from.ptr(), &overflow);
  return overflow == 0;
}

inline bool read(nb::handle from, bool& to) { return nb::try_cast(from, to, false); }

inline bool read(nb::handle from, double& to) {
  return (PyFloat_CheckExact(from.ptr()) || PyLong_CheckExact(from.ptr())) &&
         nb::try_cast(from, to);
}

/// From one integer, or a tuple or a list of them.
inline bool read(nb::handle from, Shape& to) {
  const bool is_several = PyTuple_Check(from.ptr()) || PyList_Check(from.ptr());
  to.resize(is_several ? PySequence_Fast_GET_SIZE(from.ptr()) : 1);
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (!read(is_several ? PySequence_Fast_ITEMS(from.ptr())[i] : from.ptr(), to[i])) return false;
  }
  return true;
}

}  // namespace lastbit::python
