// Between lastbit's types and DLPack's.
#pragma once

#include <dlpack/dlpack.h>

#include <optional>
#include <span>

#include "lastbit/tensor.h"

namespace lastbit::accuracy {

inline DLDataType to_dlpack(DType dtype) {
  // DLPack has kDLBool from 0.8 on, and kDLFloat8_e4m3fn and kDLFloat8_e5m2 from 1.1 on.
  constexpr int kBoolCode = 6;
  constexpr int kE4M3Code = 10;
  constexpr int kE5M2Code = 12;
  const int code = dtype == DType::boolean         ? kBoolCode
                   : dtype == DType::float8_e4m3fn ? kE4M3Code
                   : dtype == DType::float8_e5m2   ? kE5M2Code
                   : dtype == DType::uint8         ? int{kDLUInt}
                   : is_integral(dtype)            ? int{kDLInt}
                   : is_complex(dtype)             ? int{kDLComplex}
                   : dtype == DType::bfloat16      ? int{kDLBfloat}
                                                   : int{kDLFloat};
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * item_size(dtype)), 1};
}

inline std::optional<DType> from_dlpack(DLDataType type) {
  using List = std::span<const DType>;
  for (const List list : {List(kDTypes), List(kIntegralDTypes), List(kFloat8DTypes)}) {
    for (const DType dtype : list) {
      const DLDataType own = to_dlpack(dtype);
      if (own.code == type.code && own.bits == type.bits && type.lanes == 1) return dtype;
    }
  }
  return {};
}

inline DLTensor to_dlpack(const Tensor& tensor) {
  return {tensor.data(),
          {tensor.device().is_cuda() ? kDLCUDA : kDLCPU, 0},
          static_cast<int>(tensor.rank()),
          to_dlpack(tensor.dtype()),
          const_cast<std::int64_t*>(tensor.shape().data()),
          const_cast<std::int64_t*>(tensor.strides().data()),
          0};
}

inline Tensor from_dlpack(const DLTensor& tensor) {
  return Tensor::view(tensor.data, from_dlpack(tensor.dtype).value(),
                      Shape(tensor.shape, tensor.shape + tensor.ndim),
                      Shape(tensor.strides, tensor.strides + tensor.ndim));
}

}  // namespace lastbit::accuracy
