#include "core/op.h"

namespace lastbit {

struct segment_reduce_backward_tag;

namespace {

const Registry<Op> kSegmentReduceBackward({{"segment_reduce_backward",
                                            {"grad_output", "data"},
                                            {"reduce", "lengths", "offsets", "axis", "unsafe",
                                             "initial"}},
                                           along_segments,
                                           cpu_kernels<segment_reduce_backward_tag>()});

}  // namespace
}  // namespace lastbit
