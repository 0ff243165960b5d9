// Parameters for tests that run on every op in every dtype.
#pragma once

#include <gtest/gtest.h>

#include "accuracy/suite.h"
#include "core/text.h"
#include "lastbit/call.h"

namespace lastbit::accuracy {

using Kernel = std::pair<std::string, DType>;

inline std::vector<Kernel> kernels() {
  std::vector<Kernel> all;
  for (const Signature& op : signatures()) {
    for (const DType dtype : kDTypes) {
      if (op.accepts(dtype)) all.emplace_back(op.name, dtype);
    }
  }
  return all;
}

inline std::vector<Kernel> one_kernel_per_arithmetic() {
  std::vector<Kernel> some = kernels();
  std::erase_if(some, [](const Kernel& kernel) {
    return kernel.second != DType::float32 && kernel.second != DType::float64 &&
           kernel.second != DType::complex128;
  });
  return some;
}

/// The nightly cases of the long_rows family that have 40 columns of 2,500 elements. Those take
/// several chunks on the CPU, and on a GPU more spans than a warp has threads.
inline std::pair<std::int64_t, std::int64_t> long_columns(const std::string& op) {
  const std::int64_t variants = suite(op).variants;
  return {4 * variants, 5 * variants};
}

inline std::string kernel_name(const ::testing::TestParamInfo<Kernel>& each) {
  return text(each.param.first, "_", name(each.param.second));
}

}  // namespace lastbit::accuracy
