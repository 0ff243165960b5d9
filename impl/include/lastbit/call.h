// Calling an op by name, for tools that treat all ops alike. ops.h has the typed functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lastbit/runtime.h"
#include "lastbit/tensor.h"

namespace lastbit {

enum class Reduction : std::uint8_t { none, sum, mean };

std::string_view name(Reduction reduction);

/// The inverse of name(). Throws std::invalid_argument.
Reduction parse_reduction(std::string_view text);

/// The arguments that are not tensors. An op reads only those in its signature.
struct Options {
  std::vector<std::int64_t> dim{};
  bool keepdim = false;
  Reduction reduction = Reduction::mean;
};

/// An op's arguments, under PyTorch's names and in its order.
struct Signature {
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> options;
  bool accepts_complex = false;

  [[nodiscard]] bool accepts(DType dtype) const { return accepts_complex || !is_complex(dtype); }
};

/// Every op, sorted by name.
std::vector<Signature> signatures();

/// Throws std::invalid_argument for an unknown op.
const Signature& signature(std::string_view op);

struct Call {
  std::string op;
  std::vector<Tensor> inputs;
  Options options{};
};

/// Checks the arguments and returns the result's shape. Its dtype is the first input's.
Shape output_shape(const Call& call);

/// Writes the result to `out`, or to a new tensor, and returns it. `out` may be one of the inputs,
/// but may not overlap one in any other way. The target matters only for tensors on the host.
Tensor run(const Call& call, const std::optional<Tensor>& out = {},
           Target target = current_target());

}  // namespace lastbit
