// Sums that no twofold accumulator gets right, for the tests of each back end.
#pragma once

#include <random>

#include "grading/grader.h"
#include "kernels.h"
#include "lastbit/tensors.h"

namespace lastbit::accuracy {

/// Each run of five along `dim` is two large numbers, a small one, and the first two negated. One
/// row in three is ordinary, and so lies beside rows that are summed again.
inline Tensor cancelling_rows(const Shape& shape, std::int64_t dim, DType dtype) {
  const int top = format_of(dtype).max_exponent - 1;
  std::mt19937 random(5);
  const auto number = [&](int low, int high) {
    return std::ldexp(std::uniform_real_distribution<double>(-2, 2)(random),
                      std::uniform_int_distribution<int>(low, high)(random));
  };
  Tensor tensor = Tensor::empty(shape, dtype);
  naive::with_real_type(dtype, [&]<class T>(T) {
    auto* values = reinterpret_cast<T*>(tensor.data());
    const std::int64_t stride = dim == 0 ? shape[1] : 1;
    for (std::int64_t i = 0; i < tensor.numel(); ++i) {
      const std::int64_t row = dim == 0 ? i % shape[1] : i / shape[1];
      const std::int64_t turn = (dim == 0 ? i / shape[1] : i % shape[1]) % 5;
      values[i] = row % 3 == 1 ? T(number(0, 0))
                  : turn < 2   ? T(number(0, top))
                  : turn == 2  ? T(number(-top - 10, -top / 2))
                               : T(0) - values[i - 3 * stride];
    }
  });
  return tensor;
}

/// Calls of an op that reach every way of sharing rows out.
inline std::vector<Call> cancelling_calls(const std::string& op, DType dtype) {
  const std::vector<std::pair<Shape, std::int64_t>> shapes = {
      {{70, 5}, 1}, {{35, 120}, 1}, {{3, 2'055}, 1}, {{1, 70'005}, 1}, {{535, 40}, 0}};
  std::vector<Call> calls;
  for (const auto& [shape, dim] : shapes) {
    Call& call = calls.emplace_back(Call{op, {cancelling_rows(shape, dim, dtype)}, {.dim = {dim}}});
    if (op != "segment_reduce") continue;
    call.options.reduce = calls.size() % 2 == 0 ? Reduce::sum : Reduce::mean;
    // Whole runs of five, in an empty, a short and a long segment.
    const Tensor lengths = Tensor::empty(dim == 0 ? Shape{3} : Shape{shape[0], 3}, DType::int64);
    auto* values = reinterpret_cast<std::int64_t*>(lengths.data());
    for (std::int64_t i = 0; i < lengths.numel(); ++i) {
      values[i] = i % 3 == 2 ? shape[dim] - 5 : i % 3 * 5;
    }
    call.options.segments = {.lengths = lengths, .axis = dim, .initial = 0};
  }
  return calls;
}

inline std::vector<Kernel> sum_kernels() {
  std::vector<Kernel> some = kernels();
  std::erase_if(some, [](const Kernel& kernel) {
    return contract_budget(kernel.first, kernel.second).scale_factor != 0;
  });
  return some;
}

inline void expect_exact(const Call& call, const Tensor& result) {
  const Summary summary =
      Grader(named_op(call)).grade(result, contract_budget(call.op, result.dtype()));
  EXPECT_EQ(verdict(summary), Verdict::passed) << explain(summary);
}

}  // namespace lastbit::accuracy
