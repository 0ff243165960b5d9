#include "core/op.h"

namespace lastbit {

struct reductions_tag;

namespace {

constexpr Folder<reductions_tag> kFolder{"reductions"};

[[maybe_unused]] const Registry<Op> kOps[] = {
    kFolder.add({"sum", {"input"}, {"dim", "keepdim"}}, reduce_any_dims),
    kFolder.add({"mean", {"input"}, {"dim", "keepdim"}}, reduce_any_dims),
    kFolder.add({"prod", {"input"}, {"dim", "keepdim"}}, reduce_any_dims),
    kFolder.add({"amax", {"input"}, {"dim", "keepdim"}}, reduce_nonempty_dims),
    kFolder.add({"amin", {"input"}, {"dim", "keepdim"}}, reduce_nonempty_dims)};

}  // namespace
}  // namespace lastbit
