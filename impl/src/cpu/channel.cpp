#include "cpu/channel.h"

#include <cstring>

namespace lastbit::cpu {
namespace {

template <class Word>
void copy_words(const std::byte* from, std::int64_t from_stride, std::byte* to,
                std::int64_t to_stride, std::int64_t count) {
  constexpr std::int64_t kSize = sizeof(Word);
  if (from_stride == 0 && to_stride == kSize && count > 0) {
    Word word;
    std::memcpy(&word, from, kSize);
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * kSize, &word, kSize);
    return;
  }
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, kSize);
  }
}

}  // namespace

void copy_numbers(std::int64_t size, const std::byte* from, std::int64_t from_stride, std::byte* to,
                  std::int64_t to_stride, std::int64_t count) {
  if (from_stride == size && to_stride == size) {
    std::memcpy(to, from, static_cast<std::size_t>(count * size));
  } else if (size == 2) {
    copy_words<std::uint16_t>(from, from_stride, to, to_stride, count);
  } else if (size == 4) {
    copy_words<std::uint32_t>(from, from_stride, to, to_stride, count);
  } else {
    copy_words<std::uint64_t>(from, from_stride, to, to_stride, count);
  }
}

}  // namespace lastbit::cpu
