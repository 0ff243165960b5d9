#pragma once

#include "cpu/map.h"
#include "cpu/rows.h"
#include "cpu/scan.h"

LASTBIT_BEGIN_LANES

/// What an op's formula.h chooses from. Each engine's header says what it needs of the op.
struct CpuEngines {
  const Plan& plan;

  template <class Op>
  void map(Op /*op*/) const {
    map_elements<Op>(plan);
  }

  template <class Op>
  void rows(Op /*op*/) const {
    reduce_rows<Op>(plan);
  }

  template <class Op>
  void scan(Op /*op*/) const {
    ScanEngine<Op>(plan).run();
  }
};

LASTBIT_END_LANES
