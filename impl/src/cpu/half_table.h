// A function of one 16-bit number, as a table of all its results.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/op.h"

namespace lastbit::cpu {

/// The tables of one kernel, which fills each when it is first needed. So they give its very bits.
class HalfTables {
 public:
  /// Carries out a pointwise plan with one input, unless it is too small to gain or has other
  /// dtypes than one of 16 bits. The kernel's results must depend on no option.
  bool try_map(const Plan& plan, Kernel kernel);

 private:
  using Table = std::array<std::uint16_t, 1 << 16>;

  const Table& table_for(const Plan& plan, Kernel kernel);

  /// For float16 and bfloat16. They are never freed, since a thread may outlive static objects.
  std::atomic<const Table*> tables_[2] = {};
};

}  // namespace lastbit::cpu
