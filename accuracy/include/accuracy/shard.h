#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "accuracy/trial.h"

namespace lastbit::accuracy {

/// Cases [first, end) of one family. These fields alone determine its inputs.
struct Shard {
  std::string op;
  DType dtype;
  std::string family;
  std::uint64_t seed;
  std::int64_t first;
  std::int64_t end;
};

/// How many real numbers the cases give to be graded.
std::int64_t output_count(const Shard& shard);

/// Runs every entrant on every case, and returns a summary for each. One that crashes or hangs is
/// not given the shard's remaining cases.
std::vector<Summary> run_shard(const Shard& shard, const std::vector<Entrant>& entrants);

/// In this process, with one budget for all.
std::vector<Summary> run_shard(const Shard& shard, const std::vector<Subject>& subjects,
                               const std::optional<Budget>& budget);

}  // namespace lastbit::accuracy
