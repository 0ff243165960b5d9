// Between lastbit's types and DLPack's.
#pragma once

#include <dlpack/dlpack.h>

#include <optional>

#include "lastbit/tensor.h"

namespace lastbit::accuracy {

/// Of the integral dtypes, only int32 and int64 ever cross the interface.
inline DLDataType to_dlpack(DType dtype) {
  const DLDataTypeCode code = is_integral(dtype)         ? kDLInt
                              : is_complex(dtype)        ? kDLComplex
                              : dtype == DType::bfloat16 ? kDLBfloat
                                                         : kDLFloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * item_size(dtype)), 1};
}

inline std::optional<DType> from_dlpack(DLDataType type) {
  if (type.code == kDLInt && type.lanes == 1 && (type.bits == 32 || type.bits == 64)) {
    return type.bits == 32 ? DType::int32 : DType::int64;
  }
  for (const DType dtype : kDTypes) {
    const DLDataType own = to_dlpack(dtype);
    if (own.code == type.code && own.bits == type.bits && type.lanes == 1) return dtype;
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
