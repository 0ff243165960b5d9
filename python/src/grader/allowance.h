#pragma once

#include <optional>
#include <string>
#include <variant>

#include "metric/metric.h"

namespace lastbit::python {

/// A budget as Python names it, for any dtype: a number of ULP, "contract", or None.
using Allowance = std::optional<std::variant<double, std::string>>;

inline std::optional<accuracy::Budget> budget_of(const Allowance& allowance, DType dtype) {
  if (!allowance) return {};
  const double* ulps = std::get_if<double>(&*allowance);
  return ulps != nullptr ? accuracy::ulp_budget(*ulps, dtype) : accuracy::contract_budget(dtype);
}

}  // namespace lastbit::python
