#include "kernels/host_arrays.h"

#include <algorithm>
#include <bit>

#include "kernels/plain_values.h"
#include "subjects/dlpack.h"

namespace lastbit::python {
namespace {

bool is_true(const nb::object& value) { return value.ptr() == Py_True; }

nb::tuple tuple_of(const Shape& shape) {
  auto sizes = nb::steal<nb::tuple>(PyTuple_New(std::ssize(shape)));
  if (!sizes.is_valid()) throw nb::python_error();
  for (Py_ssize_t dim = 0; dim < std::ssize(shape); ++dim) {
    PyTuple_SET_ITEM(sizes.ptr(), dim, nb::int_(shape[dim]).release().ptr());
  }
  return sizes;
}

// Only the formats of the buffer protocol with native byte order and alignment.
std::optional<DType> dtype_of_format(std::string_view format, std::int64_t size) {
  if (format == "f") return DType::float32;
  if (format == "d") return DType::float64;
  if (format == "e") return DType::float16;
  if (format == "Zf") return DType::complex64;
  if (format == "Zd") return DType::complex128;
  if (format == "i" || format == "l" || format == "q") {
    return size == item_size(DType::int32) ? DType::int32 : DType::int64;
  }
  return {};
}

bool describe_buffer(const Py_buffer& buffer, HostArray& to) {
  const std::optional<DType> dtype = dtype_of_format(buffer.format, buffer.itemsize);
  if (!dtype) return false;
  to.data = buffer.buf;
  to.dtype = *dtype;
  to.shape.assign(buffer.shape, buffer.shape + buffer.ndim);
  to.strides.resize(buffer.ndim);
  for (int dim = 0; dim < buffer.ndim; ++dim) {
    if (buffer.strides[dim] % buffer.itemsize != 0) return false;
    to.strides[dim] = buffer.strides[dim] / buffer.itemsize;
  }
  return to.data != nullptr;
}

// Whether its strides are row-major, even those of its dims of size 1.
bool is_row_major(const HostArray& array) {
  std::int64_t stride = 1;
  for (std::size_t dim = array.shape.size(); dim-- > 0; stride *= array.shape[dim]) {
    if (array.strides[dim] != stride) return false;
  }
  return true;
}

}  // namespace

NumPyArrays::NumPyArrays(const nb::module_& numpy)
    : type_(numpy.attr("ndarray")), empty_(numpy.attr("empty")) {
  for (const DType dtype : kDTypes) {
    if (dtype != DType::bfloat16) dtypes_.emplace(dtype, numpy.attr("dtype")(name(dtype)));
  }
}

bool NumPyArrays::describe(nb::handle array, bool is_output, HostArray& to) const {
  if (!array.type().is(type_)) return false;
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, is_output ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  // The memory is the array's, and outlasts the export.
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&buffer, PyBuffer_Release);
  return describe_buffer(buffer, to);
}

nb::object NumPyArrays::allocate(nb::handle /*model*/, const HostArray& /*described*/,
                                 const Shape& shape, DType dtype) const {
  return empty_(tuple_of(shape), dtypes_.at(dtype));
}

TorchTensors::TorchTensors(const nb::module_& torch, nb::handle exchange)
    : export_(export_of(exchange)),
      type_(torch.attr("Tensor")),
      empty_like_(torch.attr("empty_like")),
      is_grad_enabled_(torch.attr("is_grad_enabled")),
      increment_version_(torch.attr("_C").attr("_increment_version")),
      forward_ad_(torch.attr("autograd").attr("forward_ad").attr("__dict__")) {
  for (const DType dtype : kDTypes) dtypes_.emplace(dtype, torch.attr(nb::cast(name(dtype))));
  dtypes_.emplace(DType::int32, torch.attr("int32"));
  dtypes_.emplace(DType::int64, torch.attr("int64"));
}

TorchTensors::Export TorchTensors::export_of(nb::handle exchange) {
  // The start of DLPackExchangeAPI in major version 1, which older headers of DLPack lack.
  struct Table {
    std::uint32_t major;
    std::uint32_t minor;
    const void* previous;
    std::array<void (*)(), 3> functions_that_own;
    Export dltensor_from_py_object_no_sync;
  };
  constexpr const char* kName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(exchange.ptr(), kName) == 0) return nullptr;
  const auto* table = static_cast<const Table*>(PyCapsule_GetPointer(exchange.ptr(), kName));
  return table->major == 1 ? table->dltensor_from_py_object_no_sync : nullptr;
}

bool TorchTensors::describe(nb::handle array, bool /*is_output*/, HostArray& to) const {
  if (!array.type().is(type_) || may_have_tangents() ||
      (is_true(array.attr(requires_grad_)) && is_true(is_grad_enabled_())) ||
      is_true(is_neg_(array))) {
    return false;
  }
  const bool is_described =
      export_ != nullptr ? describe_by_export(array, to) : describe_by_attributes(array, to);
  return is_described && !(is_complex(to.dtype) && is_true(is_conj_(array)));
}

bool TorchTensors::describe_by_export(nb::handle array, HostArray& to) const {
  DLTensor tensor;
  if (export_(array.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::optional<DType> dtype = accuracy::from_dlpack(tensor.dtype);
  const DLDeviceType device = tensor.device.device_type;
  if (!dtype || tensor.data == nullptr || (device != kDLCPU && device != kDLCUDAHost)) return false;
  to.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  to.dtype = *dtype;
  to.shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  to.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  return true;
}

bool TorchTensors::describe_by_attributes(nb::handle array, HostArray& to) const {
  const nb::object dtype = array.attr(dtype_);
  const auto known =
      std::ranges::find_if(dtypes_, [&](const auto& each) { return each.second.is(dtype); });
  if (known == dtypes_.end() || !is_true(array.attr(is_cpu_))) return false;
  to.dtype = known->first;
  try {
    to.data = std::bit_cast<void*>(nb::cast<std::uintptr_t>(data_ptr_(array)));
    return to.data != nullptr && read(array.attr(shape_), to.shape) &&
           read(stride_(array), to.strides);
  } catch (const nb::python_error&) {
    // It is sparse or nested, or otherwise has no strided memory.
    return false;
  }
}

nb::object TorchTensors::allocate(nb::handle model, const HostArray& described, const Shape& shape,
                                  DType dtype) const {
  if (dtype != described.dtype) {
    return new_empty_(model, tuple_of(shape), nb::arg("dtype") = dtypes_.at(dtype));
  }
  const bool is_alike = shape == described.shape && is_row_major(described);
  return is_alike ? empty_like_(model) : new_empty_(model, tuple_of(shape));
}

// Asking each tensor for its tangent would cost as much as a small call. There are none outside a
// dual level, which PyTorch numbers from 0. Should it rename this counter, Python does ask.
bool TorchTensors::may_have_tangents() const {
  PyObject* counter = PyDict_GetItem(forward_ad_.ptr(), current_level_.ptr());
  std::int64_t level = 0;
  return counter == nullptr || !read(counter, level) || level >= 0;
}

}  // namespace lastbit::python
