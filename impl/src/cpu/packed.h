// What the packed engines share. They serve the commonest layouts, in which elements of one real
// dtype are contiguous, and read and write that memory directly and not through tiles. A run is a
// contiguous row or segment.
//
// If a run's length is no multiple of kLanes, its last vector overlaps the one before. So nothing
// outside the run is touched, but a run must have at least kStrip elements.
#pragma once

#include <algorithm>

#include "core/plan.h"
#include "cpu/strips.h"
#include "lanes/stored.h"

LASTBIT_BEGIN_LANES

/// How far ahead to prefetch memory that is read in order, in bytes.
inline constexpr std::int64_t kAhead = 4096;

/// A packed form is for float64 if it has kIsWide set, for the other real dtypes if that is false,
/// and for all if it has none.
template <class Form>
constexpr bool serves(bool is_wide) {
  if constexpr (requires { Form::kIsWide; }) return Form::kIsWide == is_wide;
  return true;
}

/// Whether the nest's innermost loop is a run in each of the first `count` operands, in a dtype
/// that the packed form serves.
template <class Form>
bool is_packed(const Plan& plan, const Nest& nest, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    if (nest.stride()[index] != item_size(plan.dtype())) return false;
  }
  return nest.loops().back().count >= kStrip && serves<Form>(plan.is_wide()) &&
         std::ranges::all_of(plan.operands,
                             [&](const Operand& each) { return each.dtype == plan.dtype(); });
}

/// Calls body(T()) for the plan's stored type.
template <class Form>
void with_stored_type(const Plan& plan, const auto& body) {
  if constexpr (serves<Form>(true)) {
    if (plan.dtype() == DType::float64) return body(double());
  }
  if constexpr (serves<Form>(false)) with_narrow_type(plan.dtype(), body);
}

template <class Stored>
Stored* elements_at(const Plan& plan, int operand, std::int64_t offset) {
  return reinterpret_cast<Stored*>(plan.operands[operand].data + offset);
}

/// Part `index` of a run that is cut into `parts`, at multiples of `size`. The last has the rest.
struct Part {
  std::int64_t first;
  std::int64_t count;

  static std::int64_t count_in(std::int64_t length, std::int64_t size) {
    return divide_up(length - length % kStrip, size);
  }

  static Part of(std::int64_t length, std::int64_t size, std::int64_t index) {
    const std::int64_t rest = length - index * size;
    return {index * size, rest < size + kStrip ? rest : size};
  }
};

/// Stores finish(begin(i)) for the vector at each offset i of a run, which may also be the input.
/// The two functions run in separate loops, whose iterations are short enough for the processor to
/// overlap.
template <class Stored, class Begin, class Finish>
LASTBIT_INLINE void write_run(Stored* to, std::int64_t count, const Begin& begin,
                              const Finish& finish) {
  constexpr std::int64_t kBatch = 8 * kStrip;
  decltype(begin(0)) begun[(kBatch + kStrip) / kLanes];
  for (std::int64_t batch = 0; batch < Part::count_in(count, kBatch); ++batch) {
    const Part part = Part::of(count, kBatch, batch);
    const auto place = [&](int group) {
      return part.first + std::min<std::int64_t>(group * kLanes, part.count - kLanes);
    };
    const auto groups = static_cast<int>(divide_up(part.count, kLanes));
    for (int group = 0; group < groups; ++group) begun[group] = begin(place(group));
    for (int group = 0; group < groups; ++group) {
      store_result(finish(begun[group]), to + place(group));
    }
  }
}

/// Stores result(i) for the vector at each offset i, in one loop, which suits a short formula.
template <class Stored, class Result>
LASTBIT_INLINE void write_run(Stored* to, std::int64_t count, const Result& result) {
  const std::int64_t last = count - kLanes;
  const Real at_end = result(last);
  for (std::int64_t i = 0; i < last; i += kLanes) store_result(result(i), to + i);
  store_result(at_end, to + last);
}

LASTBIT_END_LANES
