// Whether a check passed. Every command, grade(), pytest and GoogleTest take their verdict from
// here, and docs/contract.md gives the rules.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metric/summary.h"

namespace lastbit::accuracy {

enum class Verdict : std::uint8_t { passed, failed, undecided };

std::string_view name(Verdict verdict);

/// Whether the fault with this name fails a subject. Without a budget, a flushed subnormal, the
/// sign of a zero, and a loss that the usual formula shares are only remarks.
bool is_failure(std::string_view fault, bool has_budget);

/// What was not checked, each as a clause for people. A failed summary can have these too.
std::vector<std::string> unchecked(const Summary& summary);

/// Undecided if nothing failed, but something is unchecked().
Verdict verdict(const Summary& summary);

/// The summary of a check, from those of its families. It is undecided if one family's budget is so
/// wide that zeros would have passed there.
Summary total_of(const std::vector<std::pair<std::string, Summary>>& families, DType dtype);

}  // namespace lastbit::accuracy
