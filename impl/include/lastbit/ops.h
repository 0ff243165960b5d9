// The kernels. Each writes to `out`, or to a new tensor, and returns it.
// docs/ops.md has their semantics and docs/contract.md their accuracy.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lastbit/call.h"
#include "lastbit/tensor.h"

namespace lastbit {

/// log(1 + exp(-target * input)). The target broadcasts to the input.
inline Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                               Reduction reduction = Reduction::mean,
                               const std::optional<Tensor>& out = {}) {
  return run({"soft_margin_loss", {input, target}, {.reduction = reduction}}, out);
}

inline Tensor softmax(const Tensor& input, std::int64_t dim,
                      const std::optional<Tensor>& out = {}) {
  return run({"softmax", {input}, {.dim = {dim}}}, out);
}

inline Tensor log_softmax(const Tensor& input, std::int64_t dim,
                          const std::optional<Tensor>& out = {}) {
  return run({"log_softmax", {input}, {.dim = {dim}}}, out);
}

/// Real or complex, over one dim or several.
inline Tensor logsumexp(const Tensor& input, const std::vector<std::int64_t>& dim,
                        bool keepdim = false, const std::optional<Tensor>& out = {}) {
  return run({"logsumexp", {input}, {.dim = dim, .keepdim = keepdim}}, out);
}

/// Real or complex.
inline Tensor logcumsumexp(const Tensor& input, std::int64_t dim,
                           const std::optional<Tensor>& out = {}) {
  return run({"logcumsumexp", {input}, {.dim = {dim}}}, out);
}

}  // namespace lastbit
