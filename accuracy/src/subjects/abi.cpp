// Both sides of lastbit/subject.h.
#include "accuracy/runner.h"
#include "core/text.h"
#include "lastbit/cuda.h"
#include "lastbit/errors.h"
#include "subjects/adapters.h"

namespace lastbit::accuracy {
namespace {

DLDataType to_dlpack(DType dtype) {
  const DLDataTypeCode code = is_complex(dtype)          ? kDLComplex
                              : dtype == DType::bfloat16 ? kDLBfloat
                                                         : kDLFloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * item_size(dtype)), 1};
}

std::optional<DType> from_dlpack(DLDataType type) {
  for (const DType dtype : kDTypes) {
    const DLDataType own = to_dlpack(dtype);
    if (own.code == type.code && own.bits == type.bits && type.lanes == 1) return dtype;
  }
  return {};
}

DLTensor to_dlpack(const Tensor& tensor) {
  return {tensor.data(),
          {tensor.device().is_cuda() ? kDLCUDA : kDLCPU, 0},
          static_cast<int>(tensor.rank()),
          to_dlpack(tensor.dtype()),
          const_cast<std::int64_t*>(tensor.shape().data()),
          const_cast<std::int64_t*>(tensor.strides().data()),
          0};
}

Tensor from_dlpack(const DLTensor& tensor) {
  return Tensor::view(tensor.data, from_dlpack(tensor.dtype).value(),
                      Shape(tensor.shape, tensor.shape + tensor.ndim),
                      Shape(tensor.strides, tensor.strides + tensor.ndim));
}

void call_through(const lastbit_subject& subject, const Call& call, const Tensor& out) {
  std::vector<DLTensor> inputs;
  inputs.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs) inputs.push_back(to_dlpack(input));
  const DLTensor output = to_dlpack(out);
  const std::string reduction(name(call.options.reduction));
  const lastbit_call made{call.op.c_str(),
                          inputs.data(),
                          &output,
                          call.options.dim.data(),
                          reduction.c_str(),
                          call.options.keepdim ? 1 : 0,
                          static_cast<std::int32_t>(inputs.size()),
                          static_cast<std::int32_t>(call.options.dim.size())};
  if (const char* message = subject.run(&made)) throw std::runtime_error(message);
}

int kernels_offer(const char* op, DLDataType type) {
  const std::optional<DType> dtype = from_dlpack(type);
  for (const Signature& each : signatures()) {
    if (each.name == op) return static_cast<int>(dtype.has_value() && each.accepts(dtype.value()));
  }
  return 0;
}

const char* run_kernel(const lastbit_call* given) {
  thread_local std::string message;
  try {
    Call call{given->op,
              {},
              {Shape(given->dim, given->dim + given->dim_count), given->keepdim != 0,
               parse_reduction(given->reduction)}};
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

Provider from_abi(const std::string& name, const lastbit_subject& subject) {
  if (subject.abi_version != LASTBIT_ABI_VERSION) {
    throw std::invalid_argument(text("its abi_version is ", subject.abi_version,
                                     ", but this lastbit knows only ", LASTBIT_ABI_VERSION));
  }
  if (subject.offers == nullptr || subject.run == nullptr) {
    throw std::invalid_argument("its `offers` or its `run` is null");
  }
  const bool on_gpu = subject.device_type == kDLCUDA;
  if (!on_gpu && subject.device_type != kDLCPU) {
    throw std::invalid_argument(
        text("its device_type is ", subject.device_type, ", not kDLCPU or kDLCUDA"));
  }
  if (on_gpu && cuda::unavailable_reason()) throw Unavailable(*cuda::unavailable_reason());
  return {{name, "a shared library's lastbit_subject",
           [&subject](const Call& call, const Tensor& out) { call_through(subject, call, out); },
           on_gpu ? &kGpuMemory : nullptr},
          [&subject](const std::string& op, DType dtype) {
            return subject.offers(op.c_str(), to_dlpack(dtype)) != 0;
          }};
}

}  // namespace lastbit::accuracy

const lastbit_subject lastbit_kernels = {
    LASTBIT_ABI_VERSION, kDLCPU, lastbit::accuracy::kernels_offer, lastbit::accuracy::run_kernel};
