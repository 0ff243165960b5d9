#pragma once

#include "lastbit/tensor.h"

namespace lastbit {

/// Whether both are the same elements in the same order.
bool is_same_view(const Tensor& a, const Tensor& b);

/// Whether a byte belongs to both. Interleaved views such as x[::2] and x[1::2] do not overlap.
/// The problem is NP-complete, so contrived strides that take too long count as overlapping.
bool overlaps(const Tensor& a, const Tensor& b);

/// Whether two indices may name one element. False for any slice or permutation of a dense array.
bool may_overlap_itself(const Tensor& tensor);

}  // namespace lastbit
