// Several rows that are each too long for two levels of blocks of 1,024, where a scan or a
// reduction starts to pass carries between groups of blocks.
#include <algorithm>
#include <array>
#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

constexpr std::int64_t kSpan = 1 << 20;
// A prime, so that the live elements meet every lane and every place in a block.
constexpr std::int64_t kSpacing = 1021;
constexpr std::int64_t kMargin = 70;

constexpr std::array<Grid, 3> kBatchGrids = {
    {{2, kSpan + kMargin}, {3, kSpan + 1}, {2, 2 * kSpan + kMargin, true}}};

// Only these elements differ from the neutral one. That keeps the oracle quick, and the sums so
// short that a fault in this family is one of indexing and not of rounding.
bool is_live(std::int64_t position) {
  return position % kSpacing == 0 || (position + kMargin) % kSpan < 2 * kMargin;
}

Case make(Context& context, double neutral) {
  const Grid grid = kBatchGrids[context.index];
  std::int64_t rows_made = 0;
  Case made = real_rows(context, grid, [&](Context&, std::span<double> row) {
    // Rows differ in sign, so that no row's carry could serve for the next one's.
    const double sign = rows_made++ % 2 == 0 ? 1 : -1;
    for (std::int64_t i = 0; i < std::ssize(row); ++i) {
      row[i] = is_live(i) ? sign * std::exp(0.05 * context.random.normal()) : neutral;
    }
  });
  made.has_fixed_rows = true;
  for (std::int64_t index = 0; index < grid.rows * grid.length; ++index) {
    const std::int64_t position = grid.transposed ? index / grid.rows : index % grid.length;
    if (is_live(position) || is_live(position - 1)) made.sample.push_back(index);
  }
  return made;
}

}  // namespace

Family long_batch(double neutral) {
  return {.name = "long_batch",
          .description = "several rows of over 2^20 elements, graded on a sample of the outputs",
          .quick_cases = 1,
          .nightly_cases = kBatchGrids.size(),
          .make = [neutral](Context& context) { return make(context, neutral); },
          .is_costly = true,
          .survey_step = 0};
}

}  // namespace lastbit::accuracy
