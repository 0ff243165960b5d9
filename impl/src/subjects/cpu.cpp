#include "cpu/targets.h"
#include "naive/naive.h"
#include "subjects/subject.h"

namespace lastbit {
namespace {

std::vector<Subject> kernels(std::string_view /*op*/) {
  std::vector<Subject> found;
  found.push_back({"lastbit", text("the lastbit kernel, here on ", name(current_target())),
                   [](const Call& call, const Tensor& out) { run(call, out); }});
  for (const Target target : kTargets) {
    if (!is_available(target)) continue;
    const char* caveat = is_tuned(target) ? "" : ", compiled here without optimising for speed";
    found.push_back({text("lastbit:", name(target)),
                     text("the lastbit kernel on ", name(target), caveat),
                     [target](const Call& call, const Tensor& out) { run(call, out, target); }});
  }
  return found;
}

std::vector<Subject> naive_variants(std::string_view op) {
  std::vector<Subject> found;
  for (const naive::Variant& variant : naive::variants(op)) {
    found.push_back(
        {text("naive:", variant.name), variant.description,
         [&variant](const Call& call, const Tensor& out) { naive::run(call, variant, out); }});
  }
  return found;
}

const Registry<SubjectSource> kKernels({"lastbit", kernels});
const Registry<SubjectSource> kNaive({"naive", naive_variants});

}  // namespace
}  // namespace lastbit
