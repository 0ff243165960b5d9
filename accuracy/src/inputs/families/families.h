// The families that several ops share, and the tools for making more.
#pragma once

#include <complex>
#include <functional>
#include <limits>
#include <span>

#include "core/registry.h"
#include "inputs/suite.h"

namespace lastbit::accuracy {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

using Complex = std::complex<double>;

/// Fills one row.
using RealPattern = std::function<void(Context&, std::span<double>)>;
using ComplexPattern = std::function<void(Context&, std::span<Complex>)>;

/// `rows` rows of `length`, which run along the last dim, or along the first if `transposed`.
struct Grid {
  std::int64_t rows;
  std::int64_t length;
  bool transposed = false;
};

Case real_rows(Context& context, Grid grid, const RealPattern& pattern);
Case complex_rows(Context& context, Grid grid, const ComplexPattern& pattern);

/// A family that tries a pattern on short and long rows, along both dims.
Family real_family(std::string name, std::string description, RealPattern pattern);
Family complex_family(std::string name, std::string description, ComplexPattern pattern);

/// The magnitude of the x at which exp(x) is the format's least subnormal.
double underflow_depth(const Format& format);

void normal_pattern(Context& context, std::span<double> row);
void rising_pattern(Context& context, std::span<double> row);
void log_probability_pattern(Context& context, std::span<double> row);

/// NaN, infinities, zeros, ones, and the ends of the format.
std::vector<double> special_values(const Format& format);

/// Values in every binade, at several spreads, and near the thresholds of exp.
std::vector<Family> magnitude_families();
/// Structure within a row: offsets, dominance, order, masks.
std::vector<Family> logit_families();
std::vector<Family> special_value_families();
std::vector<Family> phase_families();
std::vector<Family> chart_families();
/// Tails, long rows, strides, empty tensors and dims of size 1.
std::vector<Family> layout_families();

/// Dims of size 1 in every position, along each dim.
Family unit_dims();

/// For an op that reduces several dims: the list, in which unit_dims() takes every set of them,
/// with and without keepdim. `takes_none` adds the empty set, which stands for all.
std::vector<Family> with_every_reduction(std::vector<Family> list, bool takes_none = false);

/// Several rows of over 2^20 elements. Most are `neutral`, which should change no result.
Family long_batch(double neutral);

/// A 1-d case for the report's table of special values.
struct EdgeCase {
  std::string label;
  /// One list for each input.
  std::vector<std::vector<Complex>> inputs;
};

Family real_edge_cases(std::vector<EdgeCase> cases);
Family complex_edge_cases(std::vector<EdgeCase> cases);

/// All that applies to an op along a dim, with the edge cases that such ops share.
std::vector<Family> row_families();

std::vector<Family> function_families();
std::vector<Family> complex_function_families();

/// For sums, products and extrema: cancellation, long runs of one sign, overflow on the way, ties.
/// `neutral` is as in long_batch().
std::vector<Family> total_families(double neutral = 0);

/// A gradient or tangent of the context's kind: by default, of mixed signs and sizes, with zeros.
oracle::Array gradient_like(const Shape& shape, Context& context, bool is_complex = false);

/// Rows whose gradients are extreme, special, nearly equal, or cancel.
std::vector<Family> gradient_families();

/// Makes some dims of the shape 1, and drops some leading ones.
Shape broadcast_source(Shape shape, Random& random);

/// The shape of the op's result, for a case that has only its first input so far.
Shape forward_shape(const std::string& op, const Case& made);

/// For a reduction: chooses keepdim, and gives a strided case further dims.
void vary_dims(Context& context, Case& made);

/// Those with these names, which must all be there.
std::vector<Family> picked(const std::vector<Family>& list,
                           std::initializer_list<std::string_view> names);

std::vector<Family> joined(std::initializer_list<std::vector<Family>> lists);

/// Axes for the error plot.
Axis gap_below_peak();
Axis running_peak(std::string label);
Axis running_sum(std::string label);

}  // namespace lastbit::accuracy
