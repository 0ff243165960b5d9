// Every input of a format of up to 32 bits, for a pointwise op.
#pragma once

#include "grading/prepared_call.h"

namespace lastbit::accuracy {

/// A sweep is cut into blocks of consecutive encodings, each of which is one call.
inline constexpr std::int64_t kSweepBlock = 1 << 16;

/// That, or all 256 encodings of a float8.
std::int64_t sweep_block_size(DTypes dtypes);

/// The blocks that cover every input, once for each of Suite::sweep_partners. Throws
/// std::invalid_argument if the op or the dtype cannot be swept.
std::int64_t sweep_blocks(const std::string& op, DTypes dtypes);

/// Grades blocks [first, end). A witness's case_index is its block. A subject that crashes or
/// hangs ends the range there.
Summary sweep(const std::string& op, DTypes dtypes, std::int64_t first, std::int64_t end,
              const SubjectUnderTest& subject);

/// The call that sweep() makes for a block, but for the payloads of NaNs.
TestCase sweep_case(const std::string& op, DTypes dtypes, std::int64_t block);

}  // namespace lastbit::accuracy
