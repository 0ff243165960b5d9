#include "inputs/families/families.h"

namespace lastbit::accuracy::log_softmax_suite {
namespace {

const Registry<Suite> kSuite({"log_softmax", "x - log(sum(exp(x))) along a dim", row_families(),
                              gap_below_peak()});

}  // namespace
}  // namespace lastbit::accuracy::log_softmax_suite
