#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <variant>

#include "metric/metric.h"

namespace lastbit::python {

/// A budget as Python names it, for any dtype: a number of ULP, a multiple of the noise in a tuple,
/// "contract", or None.
using Allowance = std::optional<std::variant<double, std::string, std::tuple<double>>>;

inline std::optional<accuracy::Budget> budget_of(const Allowance& allowance, std::string_view op,
                                                 DType dtype) {
  if (!allowance) return {};
  if (const auto* noise = std::get_if<std::tuple<double>>(&*allowance)) {
    return accuracy::noise_budget(std::get<0>(*noise));
  }
  const double* ulps = std::get_if<double>(&*allowance);
  return ulps != nullptr ? accuracy::ulp_budget(*ulps, dtype)
                         : accuracy::contract_budget(op, dtype);
}

}  // namespace lastbit::python
