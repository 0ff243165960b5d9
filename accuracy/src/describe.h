// Calls and values as text, for witnesses and examples.
#pragma once

#include <string>

#include "accuracy/summary.h"
#include "lastbit/call.h"

namespace lastbit::accuracy {

/// The most values of one input that a witness lists.
inline constexpr std::size_t kListedInputs = 8;

/// The indices of an element, from its row-major rank.
Shape unravel(std::size_t index, const Shape& shape);

/// Counts the fault, with a witness that lists the first values of each input.
void add_call_fault(Summary& summary, const Mishap& mishap, const std::string& op,
                    const std::vector<oracle::Array>& inputs, const Options& options);

/// As "shape (3, 4), dim=-1".
std::string describe_call(const Signature& signature, const Shape& shape, const Options& options);

/// A hex float, or a pair of them in parentheses.
std::string hex_element(const oracle::Array& array, std::size_t index);

/// As "[1.5, -inf]" or "[(1, 2)]", whatever the shape.
std::string decimal_list(const oracle::Array& array, const Format& format);

}  // namespace lastbit::accuracy
