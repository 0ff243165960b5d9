// The memory that benchmarks run on, and the copy that marks its bandwidth.
#pragma once

#include "subjects/subject.h"
#include "workloads.h"

namespace lastbit::perf {

struct Size {
  const char* name;
  std::int64_t real_elements;
  std::int64_t complex_elements;
  /// As in Subject.
  const Memory* memory;
};

struct Fixture {
  Call call;
  /// As large as the primary input.
  Tensor space;

  /// The call's output, at the start of the space.
  [[nodiscard]] Tensor output() const;
};

/// All subjects of a workload share one fixture, so none gains from where its buffers happen to
/// lie. It lasts until another workload or dtype is asked for.
const Fixture& fixture(const Workload& workload, DType dtype, const Size& size);

inline constexpr std::string_view kCopy = "copy";

/// Moves the primary input to an output of its size.
Subject copy_subject(const Memory* memory);

}  // namespace lastbit::perf
