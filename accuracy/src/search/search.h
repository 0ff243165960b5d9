// Hunting for a subject's worst input where there are too many to try them all.
#pragma once

#include <map>
#include <string>

#include "grading/prepared_call.h"

namespace lastbit::accuracy {

struct SearchRequest {
  std::string op;
  DTypes dtypes;
  std::uint64_t seed;
  /// The search ends at whichever of these it reaches first. With the count alone it is repeatable.
  double seconds;
  std::int64_t most_outputs;
  /// False draws fresh inputs throughout, as a baseline.
  bool is_guided = true;
};

struct SearchResult {
  std::int64_t outputs_tried = 0;
  /// MPFR's grading of the calls that held the worst output and the first of each fault.
  Summary summary;
  /// The call behind each witness.
  std::map<std::string, TestCase> cases;
};

/// Seeks the largest Summary::tightness(). A subject that crashes or hangs ends the search.
SearchResult search(const SearchRequest& request, const SubjectUnderTest& subject);

}  // namespace lastbit::accuracy
