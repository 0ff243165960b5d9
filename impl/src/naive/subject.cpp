#include "naive/subject.h"

#include "naive/naive.h"

namespace lastbit {

std::vector<Subject> subjects(std::string_view op) {
  std::vector<Subject> found;
  found.push_back({"lastbit", text("the lastbit kernel, here on ", name(current_target())),
                   [](const Call& call, const Tensor& out) { run(call, out); }});
  for (const Target target : kTargets) {
    if (!is_available(target)) continue;
    found.push_back({text("lastbit:", name(target)), text("the lastbit kernel on ", name(target)),
                     [target](const Call& call, const Tensor& out) { run(call, out, target); }});
  }
  for (const naive::Variant& variant : naive::variants(op)) {
    found.push_back(
        {text("naive:", variant.name), variant.description,
         [&variant](const Call& call, const Tensor& out) { naive::run(call, variant, out); }});
  }
  return found;
}

}  // namespace lastbit
