#pragma once

#include <memory>

#include "cpu/map.h"
#include "cpu/packed_columns.h"
#include "cpu/packed_map.h"
#include "cpu/packed_rows.h"
#include "cpu/rows.h"
#include "cpu/scan.h"
#include "cpu/segments.h"

LASTBIT_BEGIN_LANES

/// What an op's formula.h chooses from. Each engine's header says what it needs of the op.
struct CpuEngines {
  const Plan& plan;

  template <class Op>
  void map(Op op) const {
    if constexpr (HasPackedForm<Op>) {
      if (try_packed_map(op.packed(), plan)) return;
    }
    map_elements(op, plan);
  }

  template <class Op>
  void rows(Op op) const {
    if constexpr (HasPackedForm<Op>) {
      if constexpr (HasOutput<Op>) {
        if (try_packed_columns(op.packed(), plan)) return;
      }
      const bool is_short = HasOutput<Op> && has_lane_per_row(plan);
      if (!is_short && try_packed_rows(op, op.packed(), plan)) return;
      // A packed form's error bound holds for sums at most 100 additions deep, as a short row's
      // are.
      if constexpr (!MayDecline<decltype(op.packed())>) {
        if (plan.steps.count() <= kShortRow) return reduce_rows(op.packed(), plan);
      }
    }
    reduce_rows(op, plan);
  }

  /// As rows(), for a segmented plan and an op with no Guide.
  template <class Op>
  void segments(Op op) const {
    cpu::SegmentHandlers handlers{[&](const Panel& panel) { reduce_panel(op, plan, panel); },
                                  [&](const Plan& one) { reduce_rows(op, one); }};
    if constexpr (HasPackedForm<Op>) {
      if (plan.segments->columns.count() == 1 &&
          is_packed<decltype(op.packed())>(plan, plan.steps, 1)) {
        handlers.on_runs = [&](std::span<const cpu::Run> runs) {
          reduce_or_redo(op.packed(), plan, runs, [&](const cpu::Run& run) {
            reduce_rows(op, cpu::segment_plan(plan, run.index));
          });
        };
      }
    }
    cpu::for_each_segment(plan, converter(), handlers);
  }

  template <class Op>
  void scan(Op /*op*/) const {
    ScanEngine<Op>(plan).run();
  }

  /// The engines for another pass.
  [[nodiscard]] static CpuEngines on(const Plan& pass) { return {pass}; }

  [[nodiscard]] static std::unique_ptr<double[]> scratch(std::int64_t count) {
    return std::make_unique_for_overwrite<double[]>(count);
  }
};

LASTBIT_END_LANES
