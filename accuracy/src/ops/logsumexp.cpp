#include "families/families.h"

namespace lastbit::accuracy {
namespace {

void complete(Context& context, Case& made) {
  if (!made.label.empty()) return;
  made.options.keepdim = context.random.one_in(2);
  if (!made.is_strided) return;
  const std::int64_t rank = std::ssize(made.inputs[0].shape);
  const std::int64_t taken = (made.options.dim[0] + rank) % rank;
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    if (dim != taken && context.random.one_in(3)) made.options.dim.push_back(dim);
  }
}

const Registry<Suite> kSuite({"logsumexp", "log(sum(exp(x))) over some dims, real or complex",
                              row_families(), running_peak("largest real part in the row"),
                              complete});

}  // namespace
}  // namespace lastbit::accuracy
