// Tensors over the memory of Python's arrays, through DLPack or the buffer protocol.
#include "lastbit/tensor.h"

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "core/text.h"
#include "lastbit/errors.h"

namespace lastbit::python {
namespace {

using Readable = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;

nb::dlpack::dtype to_dlpack(DType dtype) {
  const Code code = is_complex(dtype)          ? Code::Complex
                    : dtype == DType::bfloat16 ? Code::Bfloat
                                               : Code::Float;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * item_size(dtype)), 1};
}

std::optional<DType> from_dlpack(nb::dlpack::dtype type) {
  for (const DType dtype : kDTypes) {
    if (to_dlpack(dtype) == type) return dtype;
  }
  return {};
}

// NumPy cannot export bfloat16, so such an array comes as a view of 16-bit integers.
Tensor borrow(nb::handle array, const std::string& argument, bool is_output, bool is_bfloat16) {
  Readable source;
  const bool imported = nb::try_cast(array, source, false);
  const auto dtype = !imported     ? std::nullopt
                     : is_bfloat16 ? DType::bfloat16
                                   : from_dlpack(source.dtype());
  if (!dtype) {
    const nb::str described(nb::getattr(array, "dtype", nb::str("unknown")));
    throw TypeError(text(argument, " has dtype ", described.c_str(),
                         ", but must be a dense array of float16, bfloat16, float32, float64, "
                         "complex64 or complex128"));
  }
  if (source.device_type() != nb::device::cpu::value) {
    throw std::invalid_argument(text(argument, " is not in CPU memory"));
  }
  if (nb::ndarray<> writable; is_output && !nb::try_cast(array, writable, false)) {
    throw std::invalid_argument(text(argument, " is read-only"));
  }
  const auto* sizes = source.shape_ptr();
  const auto* strides = source.stride_ptr();
  return Tensor::view(const_cast<void*>(source.data()), *dtype, Shape(sizes, sizes + source.ndim()),
                      Shape(strides, strides + source.ndim()), std::make_shared<Readable>(source));
}

nb::ndarray<nb::array_api> share(nb::pointer_and_handle<Tensor> self) {
  const Tensor& tensor = *self.p;
  const std::vector<std::size_t> sizes(tensor.shape().begin(), tensor.shape().end());
  return {tensor.data(),
          sizes.size(),
          sizes.data(),
          self.h,
          tensor.strides().data(),
          to_dlpack(tensor.dtype()),
          nb::device::cpu::value};
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_static("borrow", borrow)
      .def_prop_ro("dtype", [](const Tensor& tensor) { return name(tensor.dtype()); })
      .def("share", share);
  module.def("dtypes", [] {
    std::vector<std::string_view> names;
    names.reserve(kDTypes.size());
    for (const DType dtype : kDTypes) names.push_back(name(dtype));
    return names;
  });
}

}  // namespace lastbit::python
