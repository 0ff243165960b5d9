// The steps that have a file to themselves, on tensors of cells.
#pragma once

#include "tensor.h"
#include "workers.h"

namespace lastbit::oracle::graph {

/// Of [batch, m, k] and [batch, n, k].
Tensor matmul(const Step& step, const Tensor& a, const Tensor& b, const Workers& workers);

/// concat, gather, scatter_add, sort and argsort, which move the elements within each row.
Tensor rearrange(const Step& step, const std::vector<Tensor>& operands, const Workers& workers);

}  // namespace lastbit::oracle::graph
