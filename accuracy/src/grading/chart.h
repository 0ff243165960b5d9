#pragma once

#include "grading/grader.h"

namespace lastbit::accuracy {

/// Fills in the cells of a family's chart, from the last output of each of its case's rows.
Chart draw(Chart chart, const Grader& grader, const Tensor& output,
           const std::optional<Budget>& budget);

}  // namespace lastbit::accuracy
