#include "inputs/families/families.h"

namespace lastbit::accuracy::logcumsumexp_suite {
namespace {

const Registry<Suite> kSuite({"logcumsumexp", "log(cumsum(exp(x))) along a dim, real or complex",
                              row_families(), running_peak("largest real part so far")});

}  // namespace
}  // namespace lastbit::accuracy::logcumsumexp_suite
