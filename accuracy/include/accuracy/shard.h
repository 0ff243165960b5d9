#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "accuracy/summary.h"
#include "subjects/subject.h"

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

/// Runs every subject on every case, with a poisoned output and inputs of its own, and returns a
/// summary for each subject. The references are computed once for all of them.
std::vector<Summary> run_shard(const Shard& shard, const std::vector<Subject>& subjects,
                               const std::optional<Budget>& budget);

}  // namespace lastbit::accuracy
