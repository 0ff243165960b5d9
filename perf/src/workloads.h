#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lastbit/call.h"

namespace lastbit::perf {

/// One way of calling an op. An op's first workload is its headline.
struct Workload {
  std::string op;
  std::string name;
  /// Makes a call on at most this many elements, and within a row of that.
  std::function<Call(DType, std::int64_t elements)> make;
};

std::vector<Workload> workloads();

/// One of the op's workloads, or "rows_of_N" for any N. The op need not have a kernel, unless it is
/// a derivative. Throws std::invalid_argument.
Workload workload_named(const Signature& op, const std::string& name);

/// The input whose size is the call's.
const Tensor& primary_of(const Call& call);

}  // namespace lastbit::perf
