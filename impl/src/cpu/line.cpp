#include "cpu/line.h"

#include <algorithm>
#include <cstring>

namespace lastbit::cpu {
namespace {

int whole_strips(int count) { return static_cast<int>(divide_up(count, kStrip)) * kStrip; }

// Calls move(address, elements before it, count) for each evenly strided stretch.
void for_each_stretch(const Plan& plan, const Channel& channel, const Line& line,
                      std::int64_t first, int count, const auto& move) {
  std::byte* const start = channel.data + line.start[channel.operand];
  if (plan.steps.loops().size() == 1) return move(start + first * channel.stride, 0, count);
  plan.steps.for_each_run(first, count,
                          [&](std::int64_t done, const Offsets& at, std::int64_t run) {
                            move(start + at[channel.operand], done, run);
                          });
}

}  // namespace

template <class Item>
void gather(const Plan& plan, const Converter& converter, const Channel& channel, const Line& line,
            std::int64_t first, int count, Item* to) {
  const std::int64_t size = channel.size;
  const bool converts = channel.dtype != kDTypeOf<Item>;
  if (converts && channel.is_contiguous && count % kStrip == 0) {
    return converter.convert(channel.dtype,
                             channel.data + line.start[channel.operand] + first * size,
                             kDTypeOf<Item>, to, count);
  }
  alignas(64) std::byte staging[kTile * sizeof(float)];
  std::byte* const dense = converts ? staging : reinterpret_cast<std::byte*>(to);
  for_each_stretch(plan, channel, line, first, count,
                   [&](const std::byte* from, std::int64_t done, std::int64_t run) {
                     copy_numbers(size, from, channel.stride, dense + done * size, size, run);
                   });
  if (!converts) return;
  std::fill(staging + count * size, staging + whole_strips(count) * size, std::byte{0});
  converter.convert(channel.dtype, staging, kDTypeOf<Item>, to, whole_strips(count));
}

template <class Item>
void scatter(const Plan& plan, const Converter& converter, const Channel& channel, const Line& line,
             std::int64_t first, int count, const Item* from) {
  const std::int64_t size = channel.size;
  const bool converts = channel.dtype != kDTypeOf<Item>;
  if (converts && channel.is_contiguous && count % kStrip == 0) {
    return converter.convert(kDTypeOf<Item>, from, channel.dtype,
                             channel.data + line.start[channel.operand] + first * size, count);
  }
  alignas(64) std::byte staging[kTile * sizeof(float)];
  if (converts)
    converter.convert(kDTypeOf<Item>, from, channel.dtype, staging, whole_strips(count));
  const std::byte* const dense = converts ? staging : reinterpret_cast<const std::byte*>(from);
  for_each_stretch(plan, channel, line, first, count,
                   [&](std::byte* to, std::int64_t done, std::int64_t run) {
                     copy_numbers(size, dense + done * size, size, to, channel.stride, run);
                   });
}

template <class Item>
void scatter_results(const Converter& converter, const Channel& channel,
                     std::span<const Line> lines, std::uint32_t skipped, const Item* from) {
  const bool converts = channel.dtype != kDTypeOf<Item>;
  alignas(64) std::byte staging[kStrip * sizeof(float)];
  if (converts) converter.convert(kDTypeOf<Item>, from, channel.dtype, staging, kStrip);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if ((skipped >> index & 1) != 0) continue;
    std::byte* const to = channel.data + lines[index].start[channel.operand];
    if (!converts) {
      std::memcpy(to, from + index, sizeof(Item));
    } else if (channel.size == 2) {
      std::memcpy(to, staging + 2 * index, 2);
    } else {
      std::memcpy(to, staging + 4 * index, 4);
    }
  }
}

template void gather(const Plan&, const Converter&, const Channel&, const Line&, std::int64_t, int,
                     float*);
template void gather(const Plan&, const Converter&, const Channel&, const Line&, std::int64_t, int,
                     double*);
template void scatter(const Plan&, const Converter&, const Channel&, const Line&, std::int64_t, int,
                      const float*);
template void scatter(const Plan&, const Converter&, const Channel&, const Line&, std::int64_t, int,
                      const double*);
template void scatter_results(const Converter&, const Channel&, std::span<const Line>,
                              std::uint32_t, const float*);
template void scatter_results(const Converter&, const Channel&, std::span<const Line>,
                              std::uint32_t, const double*);

}  // namespace lastbit::cpu
