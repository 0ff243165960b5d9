#include "../tests/arbitrary_calls.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  lastbit::testing::check_arbitrary_call({data, size});
  return 0;
}
