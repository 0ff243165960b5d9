#include "inputs/families/families.h"

namespace lastbit::accuracy::logsumexp_suite {
namespace {

const Registry<Suite> kSuite({"logsumexp", "log(sum(exp(x))) over some dims, real or complex",
                              with_every_reduction(row_families()),
                              running_peak("largest real part in the row"), vary_dims});

}  // namespace
}  // namespace lastbit::accuracy::logsumexp_suite
