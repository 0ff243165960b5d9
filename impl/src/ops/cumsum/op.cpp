#include "core/op.h"

namespace lastbit {

struct cumsum_tag;

namespace {

const Registry<Op> kCumsum({{"cumsum", {"input"}, {"dim"}}, along_dim, cpu_kernels<cumsum_tag>()});

}  // namespace
}  // namespace lastbit
