// Checking a call's arguments, for an op that need not have a kernel.
#pragma once

#include "core/geometry.h"

namespace lastbit {

/// The shapes and the dtype that a valid call implies.
struct Outline {
  /// The elements that the op moves over, to which its inputs broadcast.
  Shape domain;
  Geometry geometry;
  /// The shape and dtype of the result.
  Shape shape;
  DType dtype;
};

Outline check_call(const Signature& op, GeometryOf geometry, const Call& call);
void check_output(const Signature& op, const Call& call, const Outline& outline, const Tensor& out);

/// The only part of the checks that depends on addresses. check_output() includes it.
void check_overlap(const Signature& op, const Call& call, const Tensor& out, bool may_be_in_place);

/// As output_dtype(call).
DType output_dtype(const Signature& op, const Call& call);

void check_device(std::string_view op, std::string_view first_name, const Tensor& first,
                  std::string_view other_name, const Tensor& other);

}  // namespace lastbit
