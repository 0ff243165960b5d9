// The complex cases that the report draws: a map of the plane, and a grid of infinities.
#include <array>
#include <numbers>

#include "core/text.h"
#include "inputs/families/families.h"

namespace lastbit::accuracy {
namespace {

constexpr std::int64_t kColumns = 40;
constexpr std::int64_t kRows = 16;
constexpr std::int64_t kSamples = 4;
constexpr double kReach = 20;

constexpr std::array<Complex, 10> kSpecials = {{{-kInfinity, 0},
                                                {-kInfinity, kInfinity},
                                                {1, 1},
                                                {1, kInfinity},
                                                {kInfinity, 0},
                                                {kInfinity, 1},
                                                {kInfinity, -3},
                                                {kInfinity, kInfinity},
                                                {kInfinity, kNaN},
                                                {kNaN, 0}}};
constexpr std::int64_t kSide = kSpecials.size();

// A sum of two exponentials depends, but for a shift, only on the difference of its arguments.
Case plane(Context& context) {
  std::int64_t sample = 0;
  return complex_rows(
      context, {kColumns * kRows * kSamples, 2}, [&](Context& own, std::span<Complex> row) {
        const std::int64_t cell = sample++ / kSamples;
        const auto place = [&](std::int64_t index, double count, double reach) {
          return reach * (2 * (static_cast<double>(index) + own.random.uniform(0, 1)) / count - 1);
        };
        row[0] = 0;
        row[1] = {place(cell % kColumns, kColumns, kReach),
                  place(cell / kColumns, kRows, std::numbers::pi)};
      });
}

Case infinities(Context& context) {
  std::int64_t cell = 0;
  return complex_rows(context, {kSide * kSide, 2}, [&](Context&, std::span<Complex> row) {
    row[0] = kSpecials.at(cell / kSide);
    row[1] = kSpecials.at(cell % kSide);
    ++cell;
  });
}

}  // namespace

std::vector<Family> chart_families() {
  Chart map{"the row [0, z]", "real part of z", "phase of z", kColumns, kRows};
  map.extent = {-kReach, kReach, -std::numbers::pi, std::numbers::pi};
  Chart grid{"the row [a, b]", "b", "a", kSide, kSide};
  for (const Complex z : kSpecials) grid.labels.push_back(text('(', z.real(), ", ", z.imag(), ')'));
  return {
      {"plane", "rows [0, z], for z all over a strip of the plane", 1, 1, plane, false, true, map},
      {"infinity_grid", "all pairs of ten infinite, NaN and plain values", 1, 1, infinities, false,
       true, grid}};
}

}  // namespace lastbit::accuracy
