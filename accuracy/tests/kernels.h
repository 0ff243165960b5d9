// Parameters for tests that run on every op in every dtype.
#pragma once

#include <gtest/gtest.h>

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

inline std::string kernel_name(const ::testing::TestParamInfo<Kernel>& each) {
  return text(each.param.first, "_", name(each.param.second));
}

}  // namespace lastbit::accuracy
