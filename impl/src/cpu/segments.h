// Shares out the segments of a plan so that lanes and threads stay busy, whatever their lengths.
#pragma once

#include <functional>

#include "cpu/panel.h"

namespace lastbit::cpu {

/// Short segments of about one length go to `on_panel` together, with a lane for each column. Any
/// other goes to `on_plan` alone, with its columns as the rows. Both are called on any thread. A
/// segment's way depends only on its length and columns.
void for_each_segment(const Plan& plan, const Converter& converter,
                      const std::function<void(const Panel&)>& on_panel,
                      const std::function<void(const Plan&)>& on_plan);

}  // namespace lastbit::cpu
