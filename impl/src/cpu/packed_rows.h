// The packed engine for the ops of math/row_op.h, where each row is contiguous.
#pragma once

#include <memory>

#include "cpu/packed_totals.h"
#include "cpu/rows.h"

LASTBIT_BEGIN_LANES

/// Sums each row and then writes its results, for an op with output().
template <class Op, class Stored>
class PackedRows {
 public:
  PackedRows(const Op& op, std::int64_t length) : op_(op), length_(length) {
    if (ReusesTerms<Op> && length <= kLongestKept) {
      // Each field's array starts on a cache line, and the extra line puts them in different cache
      // sets.
      terms_stride_ = divide_up(length, 8) * 8 + 8;
      terms_.reset(new (kLine) double[kFields<State> * terms_stride_]);
    }
  }

  LASTBIT_OUTLINE void write_row(const Stored* input, Stored* output) const {
    const PackedFold<Op, Stored> fold{
        input,        peak_of(input, length_), ahead_of_row<Stored>(length_), output, terms_.get(),
        terms_stride_};
    const Summary summary = op_.finish(fold.peak, in_every_lane<State>(fold.total(length_)),
                                       static_cast<double>(length_));
    const LaneOf<Summary> lane = first_lanes(summary);
    if (length_ <= kChunk) return write_part(fold, lane, output, {0, length_});
    cpu::parallel_for(Part::count_in(length_, kChunk), kChunk, [&](std::int64_t chunk) {
      write_part(fold, lane, output, Part::of(length_, kChunk, chunk));
    });
  }

 private:
  using State = typename Op::State;
  using Summary = SummaryOf<Op>;

  /// In longer rows, computing a term again is faster than reading it back from memory.
  static constexpr std::int64_t kLongestKept = 1 << 18;
  static constexpr std::align_val_t kLine{64};

  struct Free {
    void operator()(double* memory) const { ::operator delete[](memory, kLine); }
  };

  LASTBIT_OUTLINE void write_part(const PackedFold<Op, Stored>& fold, const LaneOf<Summary>& lane,
                                  Stored* output, Part part) const {
    const auto summary = in_every_lane<Summary>(lane);
    const Stored* input = fold.elements + part.first;
    output += part.first;
    if constexpr (ReusesTerms<Op>) {
      if (terms_) {
        const double* terms = terms_.get() + part.first;
        const std::int64_t stride = terms_stride_;
        return write_run(output, part.count, [&](std::int64_t i) LASTBIT_LAMBDA {
          return op_.output(summary, load(input + i),
                            from_fields<State>([&](int field) LASTBIT_LAMBDA {
                              return load(terms + field * stride + i);
                            }));
        });
      }
    }
    const Real peak = fold.peak;
    const std::int64_t ahead = length_ > kLongestKept ? kAhead / 2 : 0;
    write_run(output, part.count, [&](std::int64_t i) LASTBIT_LAMBDA {
      prefetch(input + i, ahead);
      prefetch(output + i, ahead);
      return output_of(op_, summary, peak, load(input + i));
    });
  }

  const Op op_;
  std::int64_t length_;
  std::int64_t terms_stride_ = 0;
  std::unique_ptr<double[], Free> terms_;
};

/// Returns false if the rows are not contiguous. `quick` is the packed form of `op`, which takes
/// any row that it declines.
template <class Op, class Quick>
bool try_packed_rows(const Op& op, const Quick& quick, const Plan& plan) {
  if (plan.steps.loops().size() > 1 || !is_packed<Quick>(plan, plan.steps, HasOutput<Op> ? 2 : 1)) {
    return false;
  }
  const std::int64_t rows = plan.rows.count();
  const std::int64_t length = plan.steps.count();
  // Long rows are shared out in chunks, but a few to a task still save on setting up.
  const std::int64_t batch = std::clamp<std::int64_t>(kChunk / length, 1, kStrip);
  cpu::parallel_for(divide_up(rows, batch), batch * length, [&](std::int64_t task) {
    cpu::Run runs[kStrip];
    const std::int64_t count = std::min(batch, rows - task * batch);
    for (std::int64_t index = 0; index < count; ++index) {
      const std::int64_t row = task * batch + index;
      const Offsets at = plan.rows.offsets(row);
      runs[index] = {plan.operands[0].data + at[0], plan.operands[1].data + at[1], length, row};
    }
    if constexpr (HasOutput<Op>) {
      with_stored_type<Quick>(plan, [&]<class Stored>(Stored) {
        const PackedRows<Quick, Stored> engine(quick, length);
        for (const cpu::Run& run : std::span(runs, count)) {
          engine.write_row(reinterpret_cast<const Stored*>(run.input),
                           reinterpret_cast<Stored*>(run.output));
        }
      });
    } else {
      reduce_or_redo(quick, plan, std::span(runs, count), [&](const cpu::Run& run) {
        reduce_panel(op, plan, Panel(plan, converter(), run.index));
      });
    }
  });
  return true;
}

LASTBIT_END_LANES
