#include "workloads.h"

#include "core/text.h"
#include "inputs.h"

namespace lastbit::perf {
namespace {

Workload loss(const std::string& op, Reduction reduction) {
  return {op, text("reduction_", name(reduction)), [=](DType dtype, std::int64_t elements) {
            return Call{op,
                        {normal({elements}, dtype), signs({elements}, dtype)},
                        {.reduction = reduction}};
          }};
}

void add_row_workloads(std::vector<Workload>& all, const std::string& op) {
  const auto add = [&](const char* name, std::int64_t columns, std::int64_t dim) {
    all.push_back({op, name, [=](DType dtype, std::int64_t elements) {
                     const std::int64_t width = std::min(columns, elements);
                     return Call{op, {normal({elements / width, width}, dtype)}, {.dim = {dim}}};
                   }});
  };
  add("rows_of_1024", 1024, 1);
  add("rows_of_8192", 8192, 1);
  add("rows_of_32768", 32768, 1);
  add("dim_0", 1024, 0);
  add("rows_of_8", 8, 1);
  add("one_row", INT64_MAX, 1);
}

}  // namespace

std::vector<Workload> workloads() {
  std::vector<Workload> all = {loss("soft_margin_loss", Reduction::none),
                               loss("soft_margin_loss", Reduction::mean)};
  for (const char* op : {"softmax", "log_softmax", "logsumexp", "logcumsumexp"}) {
    add_row_workloads(all, op);
  }
  return all;
}

}  // namespace lastbit::perf
