#pragma once

#include "definition.h"

namespace lastbit::oracle {

/// log(1 + z) for a row of one element, with C's branch cut and special values.
void evaluate_complex_log1p(Row& row);

}  // namespace lastbit::oracle
