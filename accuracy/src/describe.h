// Calls and values as text, for witnesses and examples.
#pragma once

#include <string>

#include "accuracy/format.h"
#include "lastbit/call.h"

namespace lastbit::accuracy {

/// As "shape (3, 4), dim=-1".
std::string describe_call(const Signature& signature, const Shape& shape, const Options& options);

/// A hex float, or a pair of them in parentheses.
std::string hex_element(const oracle::Array& array, std::size_t index);

/// As "[1.5, -inf]" or "[(1, 2)]", whatever the shape.
std::string decimal_list(const oracle::Array& array, const Format& format);

}  // namespace lastbit::accuracy
