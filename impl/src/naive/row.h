// Hands naive variants their rows as plain arrays, on the same threads as the kernels.
#pragma once

#include <cstring>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "cpu/parallel.h"
#include "naive/naive.h"
#include "naive/stored.h"

namespace lastbit::naive {

/// One row of an operand: its own memory where that is packed, and otherwise a copy.
template <class T>
class Row {
 public:
  Row(const Plan& plan, std::int64_t row, int operand)
      : steps_(plan.steps),
        operand_(operand),
        start_(plan.operands[operand].data + plan.rows.offsets(row)[operand]) {
    const bool is_output = operand == plan.output_operand();
    const auto size = static_cast<std::size_t>(is_output && plan.reduces ? 1 : steps_.count());
    if (size <= 1 || (steps_.loops().size() == 1 && steps_.stride()[operand] == sizeof(T))) {
      values_ = {reinterpret_cast<T*>(start_), size};
      return;
    }
    copy_.resize(size);
    values_ = copy_;
    if (is_output) return;
    for_each_copied([](T& value, const std::byte* at) { std::memcpy(&value, at, sizeof(T)); });
  }

  [[nodiscard]] std::span<T> values() const { return values_; }

  void write_back() {
    for_each_copied([](const T& value, std::byte* at) { std::memcpy(at, &value, sizeof(T)); });
  }

 private:
  template <class Visit>
  void for_each_copied(Visit visit) {
    const std::int64_t stride = steps_.stride()[operand_];
    steps_.for_each_run(0, std::ssize(copy_),
                        [&](std::int64_t done, const Offsets& at, std::int64_t run) {
                          for (std::int64_t i = 0; i < run; ++i) {
                            visit(copy_[done + i], start_ + at[operand_] + i * stride);
                          }
                        });
  }

  const Nest& steps_;
  int operand_;
  std::byte* start_;
  std::vector<T> copy_;
  std::span<T> values_;
};

template <class T>
T& element(const Plan& plan, int operand, const Offsets& at) {
  return *reinterpret_cast<T*>(plan.operands[operand].data + at[operand]);
}

/// Sets values[i] = step(i) in one trip through the array, as an operator of an eager framework
/// does.
template <class T, class Step>
void pass(std::span<T> values, const Step& step) {
  const std::int64_t size = std::ssize(values);
  cpu::parallel_for(divide_up(size, cpu::kTaskElements), cpu::kTaskElements,
                    [&](std::int64_t task) {
                      const std::int64_t end = std::min(size, (task + 1) * cpu::kTaskElements);
                      for (std::int64_t i = task * cpu::kTaskElements; i < end; ++i)
                        values[i] = step(i);
                    });
}

/// Calls formula(input row, output row) for every row. A derivative's formula also takes the row of
/// its gradient or tangent, or that row's one value, between the two.
template <class T, class Formula>
void for_each_row(const Plan& plan, const Formula& formula) {
  using Span = std::span<T>;
  cpu::parallel_for(plan.rows.count(), plan.steps.count(), [&](std::int64_t row) {
    const Row<T> input(plan, row, 0);
    Row<T> output(plan, row, plan.output_operand());
    if constexpr (std::is_invocable_v<Formula, Span, Span>) {
      formula(input.values(), output.values());
    } else if constexpr (std::is_invocable_v<Formula, Span, Span, Span>) {
      formula(input.values(), Row<T>(plan, row, 1).values(), output.values());
    } else {
      formula(input.values(), element<T>(plan, 1, plan.rows.offsets(row)), output.values());
    }
    output.write_back();
  });
}

/// The kernel that applies Formula::apply to every row of a real tensor.
template <class Formula>
void real_rows(const Plan& plan) {
  with_real_type(plan.dtype(),
                 [&]<class T>(T) { for_each_row<T>(plan, Formula::template apply<T>); });
}

/// Likewise, for a real or complex tensor.
template <class Formula>
void any_rows(const Plan& plan) {
  with_type(plan.dtype(), [&]<class T>(T) { for_each_row<T>(plan, Formula::template apply<T>); });
}

/// The largest real part, or 0 for the variants that do not shift.
template <bool kShifted, class T>
T shift_of(std::span<T> row) {
  if (!kShifted) return T(0);
  auto peak = -std::numeric_limits<decltype(real(T()))>::infinity();
  for (const T x : row) peak = std::max(peak, real(x));
  return T(peak);
}

/// A serial sum in the storage type.
template <class T>
T sum_of_exp(std::span<T> row, T shift) {
  T sum(0);
  for (const T x : row) sum = sum + exp(x - shift);
  return sum;
}

/// Folds element(0) to element(count - 1) serially, in the storage type. Comparisons drop NaN.
template <class T, class Element>
T serial_total(Reduce reduce, const std::optional<double>& initial, std::int64_t count,
               Element element) {
  const auto fold = [&](double identity, auto step) {
    T total(initial.value_or(identity));
    for (std::int64_t i = 0; i < count; ++i) total = step(total, element(i));
    return total;
  };
  if (reduce == Reduce::prod) return fold(1, std::multiplies());
  if (reduce == Reduce::max)
    return fold(-INFINITY, [](T a, T b) { return real(b) > real(a) ? b : a; });
  if (reduce == Reduce::min)
    return fold(INFINITY, [](T a, T b) { return real(b) < real(a) ? b : a; });
  const T sum = fold(0, std::plus());
  return reduce == Reduce::sum || (count == 0 && initial) ? sum
                                                          : sum / T(static_cast<double>(count));
}

}  // namespace lastbit::naive
