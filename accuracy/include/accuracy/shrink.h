#pragma once

#include <string>

#include "accuracy/trial.h"

namespace lastbit::accuracy {

/// A call with few elements, simple values and plain layouts that still has a witness under `key`.
/// An error in ULP must keep half of its size, and under "worst" or "tightest" all of it. The work
/// is bounded, so the result need not be minimal. It is the scenario itself if that has no such
/// witness.
Scenario shrink(const Scenario& scenario, const Entrant& entrant, const std::string& key);

}  // namespace lastbit::accuracy
