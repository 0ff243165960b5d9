// Calls and values as text, for witnesses and examples.
#pragma once

#include <string>

#include "calls/test_case.h"
#include "metric/summary.h"

namespace lastbit::accuracy {

/// The most values of one input that a witness lists.
inline constexpr std::size_t kListedInputs = 8;

/// The indices of an element, from its row-major rank.
Shape unravel(std::size_t index, const Shape& shape);

/// As "shape (3, 4), dim=-1" for a named op, and otherwise with each input and node.
std::string describe_call(const TestCase& test);

/// A witness of the call as a whole, which lists the first values of its inputs.
Witness call_witness(const TestCase& test);

/// Counts the fault, with the witness of its call.
void add_call_fault(Summary& summary, const CallFault& fault, Witness witness);

/// A hex float, or a pair of them in parentheses.
std::string hex_element(const oracle::Array& array, std::size_t index);

/// As "[1.5, -inf]" or "[(1, 2)]", whatever the shape.
std::string decimal_list(const oracle::Array& array, const Format& format);

}  // namespace lastbit::accuracy
