// lastbit's kernels behind lastbit/subject.h. This needs nothing else of accuracy/, so that the
// gate can build it from any revision and grade that with an oracle which the revision cannot
// change.
#include "lastbit/call.h"
#include "lastbit/subject.h"
#include "subjects/dlpack.h"

namespace lastbit::accuracy {
namespace {

int kernels_offer(const char* op, DLDataType type) {
  const std::optional<DType> dtype = from_dlpack(type);
  if (!dtype || is_float8(*dtype)) return 0;
  for (const Signature& each : signatures()) {
    if (each.name == op) return static_cast<int>(each.accepts(*dtype));
  }
  return 0;
}

Options options_of(const lastbit_call& given) {
  Options options{Shape(given.dim, given.dim + given.dim_count), given.keepdim != 0,
                  parse_reduction(given.reduction)};
  const Signature& op = signature(given.op);
  if (op.takes("beta")) options.beta = given.beta;
  if (op.takes("correction")) options.correction = given.correction;
  if (!op.takes("reduce")) return options;
  options.reduce = parse_reduce(given.reduce);
  options.segments = {.axis = given.axis, .unsafe = given.unsafe != 0};
  if (given.lengths != nullptr) options.segments.lengths = from_dlpack(*given.lengths);
  if (given.offsets != nullptr) options.segments.offsets = from_dlpack(*given.offsets);
  if (given.initial != nullptr) options.segments.initial = *given.initial;
  return options;
}

const char* run_kernel(const lastbit_call* given) {
  thread_local std::string message;
  try {
    Call call{given->op, {}, options_of(*given)};
    for (int i = 0; i < given->input_count; ++i)
      call.inputs.push_back(from_dlpack(given->inputs[i]));
    run(call, from_dlpack(*given->output));
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace
}  // namespace lastbit::accuracy

LASTBIT_SUBJECT lastbit_kernels = {LASTBIT_ABI_VERSION, kDLCPU, lastbit::accuracy::kernels_offer,
                                   lastbit::accuracy::run_kernel};
