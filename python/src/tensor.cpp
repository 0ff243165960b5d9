// Tensors over the memory of Python's arrays, through DLPack or the buffer protocol.
#include "lastbit/tensor.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>

#include "bindings.h"
#include "core/text.h"
#include "cuda/runtime.h"
#include "lastbit/errors.h"

namespace lastbit::python {
namespace {

using Readable = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;

Code code_of(DType dtype) {
  if (dtype == DType::boolean) return Code::Bool;
  if (is_integral(dtype)) return dtype == DType::uint8 ? Code::UInt : Code::Int;
  if (is_complex(dtype)) return Code::Complex;
  return dtype == DType::bfloat16 ? Code::Bfloat : Code::Float;
}

nb::dlpack::dtype to_dlpack(DType dtype) {
  return {static_cast<std::uint8_t>(code_of(dtype)),
          static_cast<std::uint8_t>(8 * item_size(dtype)), 1};
}

std::optional<DType> from_dlpack(nb::dlpack::dtype type) {
  for (const auto& list : {kDTypes, kIntegralDTypes}) {
    for (const DType dtype : list) {
      if (to_dlpack(dtype) == type) return dtype;
    }
  }
  return {};
}

// As "float32" or "torch.float32".
bool has_known_name(std::string_view dtype) {
  const auto is_it = [&](DType known) { return name(known) == dtype.substr(dtype.rfind('.') + 1); };
  return std::ranges::any_of(kDTypes, is_it) || std::ranges::any_of(kIntegralDTypes, is_it);
}

void* as_stream(std::uintptr_t handle) { return std::bit_cast<void*>(handle); }

bool is_writable(nb::handle array) {
  nb::ndarray<> writable;
  return nb::try_cast(array, writable, false);
}

Tensor view_of(const Readable& source, DType dtype) {
  const auto* sizes = source.shape_ptr();
  const auto* strides = source.stride_ptr();
  return Tensor::view(const_cast<void*>(source.data()), dtype, Shape(sizes, sizes + source.ndim()),
                      Shape(strides, strides + source.ndim()), std::make_shared<Readable>(source));
}

// NumPy cannot export bfloat16, so such an array comes as a view of 16-bit integers.
Tensor borrow(nb::handle array, const std::string& argument, bool is_output, bool is_bfloat16,
              std::uintptr_t stream) {
  Readable source;
  const bool imported = nb::try_cast(array, source, false);
  std::optional<DType> dtype;
  if (imported) dtype = is_bfloat16 ? DType::bfloat16 : from_dlpack(source.dtype());
  if (!dtype) {
    const nb::str described(nb::getattr(array, "dtype", nb::str("unknown")));
    if (!imported && has_known_name(described.c_str())) {
      throw TypeError(text(argument,
                           " does not lend its memory through DLPack; it must be a dense array "
                           "that holds its values"));
    }
    throw TypeError(
        text(argument, " has dtype ", described.c_str(),
             ", but must be a dense array of float16, bfloat16, float32, float64, "
             "complex64 or complex128, or where integers serve, of bool, uint8 or int8 to int64"));
  }
  const bool is_cuda = source.device_type() == nb::device::cuda::value ||
                       source.device_type() == nb::device::cuda_managed::value;
  if (!is_cuda && source.device_type() != nb::device::cpu::value &&
      source.device_type() != nb::device::cuda_host::value) {
    throw std::invalid_argument(text(argument, " is on neither the CPU nor a CUDA GPU"));
  }
  if (is_output && !is_writable(array)) {
    throw std::invalid_argument(text(argument, " is read-only; pass a writable array, or a copy"));
  }
  return view_of(source, *dtype)
      .located_on(is_cuda ? Device::cuda(source.device_id(), as_stream(stream)) : Device{});
}

// The array keeps `owner` alive, which must keep the tensor alive.
nb::ndarray<nb::array_api> share(const Tensor& tensor, nb::handle owner) {
  const std::vector<std::size_t> sizes(tensor.shape().begin(), tensor.shape().end());
  const Device& device = tensor.device();
  return {tensor.data(),
          sizes.size(),
          sizes.data(),
          owner,
          tensor.strides().data(),
          to_dlpack(tensor.dtype()),
          device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value,
          std::max(device.index, 0)};
}

}  // namespace

std::optional<Tensor> try_borrow(nb::handle array, bool is_output) {
  Readable source;
  if (!nb::try_cast(array, source, false) || (is_output && !is_writable(array))) return {};
  const std::optional<DType> dtype = from_dlpack(source.dtype());
  if (!dtype) return {};
  return view_of(source, *dtype);
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_static("borrow", borrow)
      .def_prop_ro("dtype", [](const Tensor& tensor) { return name(tensor.dtype()); })
      .def("share", share)
      .def_prop_ro(
          "address",
          [](const Tensor& tensor) { return std::bit_cast<std::uintptr_t>(tensor.data()); })
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("strides", &Tensor::strides)
      .def("order_before",
           [](const Tensor& tensor, std::uintptr_t stream) {
             cuda::order_before(tensor.device(), as_stream(stream));
           })
      .def(
          "wait_for_device", [](const Tensor& tensor) { cuda::synchronize_all(tensor.device()); },
          nb::call_guard<nb::gil_scoped_release>());
  module.def("dtypes", [] {
    std::vector<std::string_view> names;
    names.reserve(kDTypes.size());
    for (const DType dtype : kDTypes) names.push_back(name(dtype));
    return names;
  });
}

}  // namespace lastbit::python
