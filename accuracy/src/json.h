// The JSON forms that more than one file needs.
#pragma once

#include <nlohmann/json.hpp>

#include "accuracy/summary.h"
#include "lastbit/call.h"

namespace lastbit {

void to_json(nlohmann::json& json, const Options& options);
void from_json(const nlohmann::json& json, Options& options);

namespace accuracy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Witness, family, case_index, call, index, part, inputs,
                                   row_length, row_start, got, rounded, exact, ulps, budget_share,
                                   message)

/// A subject's message need not be valid UTF-8.
inline std::string dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace accuracy
}  // namespace lastbit
