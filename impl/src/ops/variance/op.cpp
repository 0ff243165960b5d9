#include "core/op.h"

namespace lastbit {

struct variance_tag;

namespace {

constexpr Folder<variance_tag> kFolder{"variance"};

[[maybe_unused]] const Registry<Op> kOps[] = {
    kFolder.add({"var", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims),
    kFolder.add({"std", {"input"}, {"dim", "correction", "keepdim"}}, reduce_any_dims)};

}  // namespace
}  // namespace lastbit
