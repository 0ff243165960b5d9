#include "core/op.h"

namespace lastbit {

struct reductions_tag;

namespace {

constexpr OpGroup<reductions_tag> kReductionsGroup{"reductions"};

[[maybe_unused]] const Registry<Op> kReductions[] = {
    kReductionsGroup.add({"sum", {"input"}, {"dim", "keepdim"}}, reduce_any_dims, Reduce::sum),
    kReductionsGroup.add({"mean", {"input"}, {"dim", "keepdim"}}, reduce_any_dims, Reduce::mean),
    kReductionsGroup.add({"prod", {"input"}, {"dim", "keepdim"}}, reduce_any_dims, Reduce::prod),
    kReductionsGroup.add({"amax", {"input"}, {"dim", "keepdim"}}, reduce_nonempty_dims,
                         Reduce::max),
    kReductionsGroup.add({"amin", {"input"}, {"dim", "keepdim"}}, reduce_nonempty_dims,
                         Reduce::min)};

}  // namespace
}  // namespace lastbit
