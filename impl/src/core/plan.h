// The planner: checks a call and settles its shapes and layouts, knowing no back end.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <vector>

#include "core/nest.h"
#include "lastbit/call.h"

namespace lastbit {

/// How an op moves over its first input. Further inputs broadcast to that one.
struct Geometry {
  /// The dims that make up a row: the elements that are computed together.
  std::vector<bool> in_row;
  /// Whether a row gives one result, and not one for each element.
  bool reduces = false;
  bool keepdim = false;
};

/// Rows along the one dim in `options.dim`, with a result for each element.
Geometry along_dim(const Call& call);

/// Rows over all the dims in `options.dim`, with one result each.
Geometry reduce_dims(const Call& call);

/// The whole input as one row, reduced as `options.reduction` says.
Geometry loss_reduction(const Call& call);

struct Operand {
  std::byte* data;
  DType dtype;
};

/// All that an engine needs. Element j of row i lies at rows.offsets(i) + steps.offsets(j).
struct Plan {
  /// With the first input's stream.
  Tensor output;
  /// The inputs, then the output.
  std::vector<Operand> operands;
  Nest rows;
  Nest steps;
  bool reduces;
  Options options;

  [[nodiscard]] DType dtype() const { return output.dtype(); }
  [[nodiscard]] int output_operand() const { return static_cast<int>(operands.size()) - 1; }

  /// Whether neighbouring rows lie closer in memory than the neighbouring elements of one row.
  [[nodiscard]] bool rows_are_interleaved() const {
    return rows.count() > 1 && std::abs(rows.stride()[0]) < std::abs(steps.stride()[0]);
  }
};

/// Checks every argument, and allocates the output unless it is given.
Plan make_plan(const Call& call, const std::optional<Tensor>& out);

}  // namespace lastbit
