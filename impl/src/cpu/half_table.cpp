#include "cpu/half_table.h"

#include <cstring>
#include <memory>
#include <numeric>

#include "cpu/parallel.h"

namespace lastbit::cpu {
namespace {

// Fewer elements would not pay for bringing the table into the cache.
constexpr std::int64_t kFewest = 1024;

void look_up(const std::uint16_t* table, const std::byte* from, std::int64_t from_stride,
             std::byte* to, std::int64_t to_stride, std::int64_t count) {
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < count; ++i) {
    std::uint16_t code = 0;
    std::memcpy(&code, from + i * from_stride, sizeof code);
    std::memcpy(to + i * to_stride, table + code, sizeof code);
  }
}

}  // namespace

bool HalfTables::try_map(const Plan& plan, Kernel kernel) {
  const Operand& input = plan.operands.front();
  const Operand& output = plan.operands.back();
  const std::int64_t length = plan.steps.count();
  if (length < kFewest || item_size(output.dtype) != 2 || input.dtype != output.dtype) return false;
  const Table& table = table_for(plan, kernel);
  const Offsets& stride = plan.steps.stride();
  parallel_for(divide_up(length, kTaskElements), kTaskElements, [&](std::int64_t part) {
    const std::int64_t first = part * kTaskElements;
    plan.steps.for_each_run(first, std::min(kTaskElements, length - first),
                            [&](std::int64_t, const Offsets& at, std::int64_t count) {
                              look_up(table.data(), input.data + at[0], stride[0],
                                      output.data + at[1], stride[1], count);
                            });
  });
  return true;
}

// Threads that race each fill a table and keep the first. A lock could be held across a fork.
const HalfTables::Table& HalfTables::table_for(const Plan& plan, Kernel kernel) {
  std::atomic<const Table*>& slot = tables_[plan.dtype() == DType::bfloat16];
  const Table* known = slot;
  if (known != nullptr) return *known;

  auto table = std::make_unique<Table>();
  std::iota(table->begin(), table->end(), 0);
  Plan whole = plan;
  for (Operand& operand : whole.operands)
    operand.data = reinterpret_cast<std::byte*>(table->data());
  whole.steps = Nest::in_order({{std::ssize(*table), {2, 2}}});
  kernel(whole);
  return slot.compare_exchange_strong(known, table.get()) ? *table.release() : *known;
}

}  // namespace lastbit::cpu
