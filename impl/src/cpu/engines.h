#pragma once

#include <memory>

#include "cpu/map.h"
#include "cpu/rows.h"
#include "cpu/scan.h"
#include "cpu/segments.h"

LASTBIT_BEGIN_LANES

/// What an op's formula.h chooses from. Each engine's header says what it needs of the op.
struct CpuEngines {
  const Plan& plan;

  template <class Op>
  void map(Op op) const {
    map_elements(op, plan);
  }

  template <class Op>
  void rows(Op op) const {
    reduce_rows(op, plan);
  }

  /// As rows(), for a segmented plan and an op with no Guide.
  template <class Op>
  void segments(Op op) const {
    cpu::for_each_segment(
        plan, converter(), [&](const Panel& panel) { reduce_panel(op, plan, panel); },
        [&](const Plan& one) { reduce_rows(op, one); });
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
