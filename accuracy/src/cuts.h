// Smaller versions of a call, for the shrinker to try.
#pragma once

#include <optional>

#include "accuracy/scenario.h"

namespace lastbit::accuracy {

Shape domain_of(const Scenario& scenario);

bool has_segments(const Scenario& scenario);

/// Whether dims can be cut: each input is 0-d or has them all, and a segment is all the data.
bool can_cut(const Scenario& scenario);

/// One row as a 1-d call, for an op whose segments or gradient do not follow a cut.
Scenario row_alone(const Scenario& scenario, const oracle::Solution& layout, std::size_t row);

/// The row of the output that has this index.
std::optional<std::size_t> row_at(const oracle::Solution& layout, const Shape& index);

/// The scenario without indices [first, end) of a dim. can_cut() holds for it.
Scenario without(Scenario scenario, std::size_t dim, std::int64_t first, std::int64_t end);

/// The scenario without a dim of size 1, or nothing if the op works along that dim alone.
std::optional<Scenario> squeezed(Scenario scenario, std::int64_t dim);

/// A gradient may not fit a changed call.
bool is_valid(const Scenario& scenario);

}  // namespace lastbit::accuracy
