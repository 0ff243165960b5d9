// The ops that a program can use: those with a kernel, and those that only have an oracle.
#pragma once

#include <string_view>

#include "lastbit/call.h"

namespace lastbit::accuracy {

struct OutputType {
  Shape shape;
  DType dtype;
};

/// An op with no kernel, which adds itself to Registry<OracleOnlyOp>.
struct OracleOnlyOp : Signature {
  /// Throws for a bad call.
  OutputType (*check)(const Signature& op, const Call& call);
};

/// An OracleOnlyOp::check for a function of one number.
OutputType check_pointwise(const Signature& op, const Call& call);

/// As signature(), for any op.
const Signature& arguments(std::string_view op);

/// Throws as the op would, if the call is bad. Unlike the kernels, it takes float8.
OutputType output_type(const Call& call);

/// Whether the op is a function of one number, once any `beta` is left at 1.
bool is_function(std::string_view op);

}  // namespace lastbit::accuracy
