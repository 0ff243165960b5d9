// Findings as text for people, alike in the terminal, pytest and GoogleTest.
#pragma once

#include <string>
#include <string_view>

#include "lastbit/call.h"
#include "metric/summary.h"

namespace lastbit::accuracy {

/// What follows a fault's name in a title: nothing, or that it does not fail and why.
std::string remark_on(std::string_view fault, bool has_budget);

/// Indented lines with the call, index, inputs, result, exact result and error, in decimal and hex.
std::string explain(const Witness& witness);

/// Each kind of fault with its count and a witness, or the worst output if there is none. An
/// undecided summary ends with the reasons.
std::string explain(const Summary& summary);

/// Each input and the output, as format_tensor() prints them.
std::string show_tensors(const Call& call, const Tensor& output);

}  // namespace lastbit::accuracy
