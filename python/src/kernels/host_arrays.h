// Describes and allocates the plain host arrays of NumPy and PyTorch, with no DLPack capsule.
#pragma once

#include <dlpack/dlpack.h>

#include "bindings.h"

namespace lastbit::python {

/// Unlike a Tensor, it can be filled in again with no allocation.
struct HostArray {
  void* data = nullptr;
  DType dtype{};
  Shape shape;
  Shape strides;

  [[nodiscard]] Tensor tensor() const { return Tensor::view(data, dtype, shape, strides); }

  [[nodiscard]] bool is_laid_out_as(const Tensor& other) const {
    return dtype == other.dtype() && shape == other.shape() && strides == other.strides();
  }
};

class NumPyArrays {
 public:
  explicit NumPyArrays(const nb::module_& numpy);

  /// Returns false for anything but a plain array, whose memory holds its values.
  bool describe(nb::handle array, bool is_output, HostArray& to) const;

  /// A new row-major array of the model's kind.
  [[nodiscard]] nb::object allocate(nb::handle model, const HostArray& described,
                                    const Shape& shape, DType dtype) const;

  static void mark_written(nb::handle /*array*/) {}

 private:
  nb::object type_;
  nb::object empty_;
  std::map<DType, nb::object> dtypes_;
};

/// As NumPyArrays. A tensor whose gradient or tangent would be lost is not plain.
class TorchTensors {
 public:
  /// `exchange` is the capsule of DLPack's exchange API, or None from a PyTorch that has none.
  TorchTensors(const nb::module_& torch, nb::handle exchange);

  bool describe(nb::handle array, bool is_output, HostArray& to) const;

  [[nodiscard]] nb::object allocate(nb::handle model, const HostArray& described,
                                    const Shape& shape, DType dtype) const;

  /// So that autograd notices if it had saved the values that are overwritten.
  void mark_written(nb::handle array) const { increment_version_(nb::make_tuple(array)); }

 private:
  using Export = int (*)(void* tensor, DLTensor* to);

  static nb::str interned(const char* name) {
    return nb::steal<nb::str>(PyUnicode_InternFromString(name));
  }
  static Export export_of(nb::handle exchange);
  [[nodiscard]] bool may_have_tangents() const;
  bool describe_by_export(nb::handle array, HostArray& to) const;
  bool describe_by_attributes(nb::handle array, HostArray& to) const;

  Export export_;
  nb::object type_;
  nb::object empty_like_;
  nb::object is_grad_enabled_;
  nb::object increment_version_;
  nb::dict forward_ad_;
  std::map<DType, nb::object> dtypes_;
  nb::object is_neg_ = type_.attr("is_neg");
  nb::object is_conj_ = type_.attr("is_conj");
  nb::object data_ptr_ = type_.attr("data_ptr");
  nb::object stride_ = type_.attr("stride");
  nb::object new_empty_ = type_.attr("new_empty");
  nb::str current_level_ = interned("_current_level");
  nb::str requires_grad_ = interned("requires_grad");
  nb::str is_cpu_ = interned("is_cpu");
  nb::str dtype_ = interned("dtype");
  nb::str shape_ = interned("shape");
};

}  // namespace lastbit::python
