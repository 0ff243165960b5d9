#include "core/op.h"

namespace lastbit {

struct segment_reduce_tag;

namespace {

const Registry<Op> kSegmentReduce(
    {{"segment_reduce", {"data"}, {"reduce", "lengths", "offsets", "axis", "unsafe", "initial"}},
     along_segments,
     cpu_kernels<segment_reduce_tag>()});

}  // namespace
}  // namespace lastbit
