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

// Derivatives are taken at the input. A backward op takes the gradient of the forward op's result.

inline Tensor soft_margin_loss_backward(const Tensor& grad_output, const Tensor& input,
                                        const Tensor& target, Reduction reduction = Reduction::mean,
                                        const std::optional<Tensor>& out = {}) {
  return run({"soft_margin_loss_backward", {grad_output, input, target}, {.reduction = reduction}},
             out);
}

inline Tensor softmax_backward(const Tensor& grad_output, const Tensor& input, std::int64_t dim,
                               const std::optional<Tensor>& out = {}) {
  return run({"softmax_backward", {grad_output, input}, {.dim = {dim}}}, out);
}

inline Tensor softmax_jvp(const Tensor& input, const Tensor& tangent, std::int64_t dim,
                          const std::optional<Tensor>& out = {}) {
  return run({"softmax_jvp", {input, tangent}, {.dim = {dim}}}, out);
}

inline Tensor log_softmax_backward(const Tensor& grad_output, const Tensor& input, std::int64_t dim,
                                   const std::optional<Tensor>& out = {}) {
  return run({"log_softmax_backward", {grad_output, input}, {.dim = {dim}}}, out);
}

inline Tensor log_softmax_jvp(const Tensor& input, const Tensor& tangent, std::int64_t dim,
                              const std::optional<Tensor>& out = {}) {
  return run({"log_softmax_jvp", {input, tangent}, {.dim = {dim}}}, out);
}

inline Tensor logsumexp_backward(const Tensor& grad_output, const Tensor& input,
                                 const std::vector<std::int64_t>& dim, bool keepdim = false,
                                 const std::optional<Tensor>& out = {}) {
  return run({"logsumexp_backward", {grad_output, input}, {.dim = dim, .keepdim = keepdim}}, out);
}

inline Tensor logsumexp_jvp(const Tensor& input, const Tensor& tangent,
                            const std::vector<std::int64_t>& dim, bool keepdim = false,
                            const std::optional<Tensor>& out = {}) {
  return run({"logsumexp_jvp", {input, tangent}, {.dim = dim, .keepdim = keepdim}}, out);
}

inline Tensor logcumsumexp_backward(const Tensor& grad_output, const Tensor& input,
                                    std::int64_t dim, const std::optional<Tensor>& out = {}) {
  return run({"logcumsumexp_backward", {grad_output, input}, {.dim = {dim}}}, out);
}

inline Tensor logcumsumexp_jvp(const Tensor& input, const Tensor& tangent, std::int64_t dim,
                               const std::optional<Tensor>& out = {}) {
  return run({"logcumsumexp_jvp", {input, tangent}, {.dim = {dim}}}, out);
}

/// One result for each segment of the data.
inline Tensor segment_reduce(const Tensor& data, Reduce reduce, const Segmentation& segments,
                             const std::optional<Tensor>& out = {}) {
  return run({"segment_reduce", {data}, {.reduce = reduce, .segments = segments}}, out);
}

inline Tensor segment_reduce_backward(const Tensor& grad_output, const Tensor& data, Reduce reduce,
                                      const Segmentation& segments,
                                      const std::optional<Tensor>& out = {}) {
  return run(
      {"segment_reduce_backward", {grad_output, data}, {.reduce = reduce, .segments = segments}},
      out);
}

// An empty list of dims stands for all of them.

inline Tensor sum(const Tensor& input, const std::vector<std::int64_t>& dim = {},
                  bool keepdim = false, const std::optional<Tensor>& out = {}) {
  return run({"sum", {input}, {.dim = dim, .keepdim = keepdim}}, out);
}

inline Tensor mean(const Tensor& input, const std::vector<std::int64_t>& dim = {},
                   bool keepdim = false, const std::optional<Tensor>& out = {}) {
  return run({"mean", {input}, {.dim = dim, .keepdim = keepdim}}, out);
}

inline Tensor prod(const Tensor& input, const std::vector<std::int64_t>& dim = {},
                   bool keepdim = false, const std::optional<Tensor>& out = {}) {
  return run({"prod", {input}, {.dim = dim, .keepdim = keepdim}}, out);
}

inline Tensor amax(const Tensor& input, const std::vector<std::int64_t>& dim = {},
                   bool keepdim = false, const std::optional<Tensor>& out = {}) {
  return run({"amax", {input}, {.dim = dim, .keepdim = keepdim}}, out);
}

inline Tensor amin(const Tensor& input, const std::vector<std::int64_t>& dim = {},
                   bool keepdim = false, const std::optional<Tensor>& out = {}) {
  return run({"amin", {input}, {.dim = dim, .keepdim = keepdim}}, out);
}

/// Divides by max(0, n - correction).
inline Tensor var(const Tensor& input, const std::vector<std::int64_t>& dim = {},
                  double correction = 1, bool keepdim = false,
                  const std::optional<Tensor>& out = {}) {
  return run({"var", {input}, {.dim = dim, .keepdim = keepdim, .correction = correction}}, out);
}

inline Tensor std(const Tensor& input, const std::vector<std::int64_t>& dim = {},
                  double correction = 1, bool keepdim = false,
                  const std::optional<Tensor>& out = {}) {
  return run({"std", {input}, {.dim = dim, .keepdim = keepdim, .correction = correction}}, out);
}

inline Tensor cumsum(const Tensor& input, std::int64_t dim, const std::optional<Tensor>& out = {}) {
  return run({"cumsum", {input}, {.dim = {dim}}}, out);
}

/// Real or complex.
inline Tensor log1p(const Tensor& input, const std::optional<Tensor>& out = {}) {
  return run({"log1p", {input}}, out);
}

inline Tensor expm1(const Tensor& input, const std::optional<Tensor>& out = {}) {
  return run({"expm1", {input}}, out);
}

/// log(1 + exp(beta * input)) / beta
inline Tensor softplus(const Tensor& input, double beta = 1,
                       const std::optional<Tensor>& out = {}) {
  return run({"softplus", {input}, {.beta = beta}}, out);
}

inline Tensor logsigmoid(const Tensor& input, const std::optional<Tensor>& out = {}) {
  return run({"logsigmoid", {input}}, out);
}

/// The two broadcast to each other.
inline Tensor logaddexp(const Tensor& input, const Tensor& other,
                        const std::optional<Tensor>& out = {}) {
  return run({"logaddexp", {input, other}}, out);
}

}  // namespace lastbit
