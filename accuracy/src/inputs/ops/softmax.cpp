#include "inputs/families/families.h"

namespace lastbit::accuracy::softmax_suite {
namespace {

const Registry<Suite> kSuite({"softmax", "exp(x) / sum(exp(x)) along a dim", row_families(),
                              gap_below_peak()});

}  // namespace
}  // namespace lastbit::accuracy::softmax_suite
