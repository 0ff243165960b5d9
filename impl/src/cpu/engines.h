#pragma once

#include <memory>

#include "cpu/map.h"
#include "cpu/rows.h"
#include "cpu/scan.h"
#include "math/narrow_sums.h"
#include "math/tracked_sum.h"

LASTBIT_BEGIN_LANES

/// What an op's formula.h chooses from. math/row_op.h says what rows() and segments() need of an
/// op, and the headers of the other engines say what they do.
struct CpuEngines {
  const Plan& plan;

  void map(const auto& op) const { map_elements(op, plan); }

  void rows(const auto&... forms) const {
    with_rows([&](const auto& engine) { engine.run(plan); }, forms...);
  }

  /// As rows(), for a segmented plan and an op with no Guide.
  void segments(const auto&... forms) const {
    with_rows([&](const auto& engine) { engine.run_segments(plan); }, forms...);
  }

  template <class Op>
  void scan(Op /*op*/) const {
    ScanEngine<Op> engine(plan);
    if constexpr (MayDecline<Op>) {
      const auto marks = std::make_unique<std::atomic<bool>[]>(plan.rows.count());
      const bool is_in_place = plan.operands.front().data == plan.operands.back().data;
      engine.run(is_in_place ? Writes::none : Writes::all, marks.get());
      if (is_in_place) engine.run(Writes::unmarked, marks.get());
      if (engine.has_declined()) scan_marked<Op>(marks.get());
    } else {
      engine.run();
    }
  }

  /// The engines for another pass.
  [[nodiscard]] static CpuEngines on(const Plan& pass) { return {pass}; }

  [[nodiscard]] static std::unique_ptr<double[]> scratch(std::int64_t count) {
    return std::make_unique_for_overwrite<double[]>(count);
  }

 private:
  template <class Op>
  void scan_marked(std::atomic<bool>* marks) const {
    if constexpr (IsNarrow<Op>) {
      ScanEngine<LimbScan>(plan).run(Writes::marked, marks);
    } else {
      cpu::parallel_for(plan.rows.count(), plan.steps.count(), [&](std::int64_t row) {
        if (marks[row]) cpu::scan_exactly(plan, converter(), Line::of_row(plan, row));
      });
    }
  }

  template <class General, class Quick>
  static void with_rows(const auto& run, const General& general, const Quick& quick) {
    run(Rows<General, Quick>{general, quick});
  }

  static void with_rows(const auto& run, const auto& op) { with_rows(run, op, op); }

  void with_rows(const auto& run, const Summation& sum) const {
    plan.is_wide() ? with_rows(run, MeasuredTotal{{{}, sum}}, TrackedTotal<true>{{}, sum})
                   : with_rows(run, LimbSum{sum}, ShallowSum{sum});
  }
};

LASTBIT_END_LANES
