// The kernels inside somebody else's process: its floating-point mode, and its forks.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <thread>

#include "core/float_mode.h"
#include "lastbit/ops.h"
#include "lastbit/tensors.h"
#include "support.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lastbit {
namespace {

using testing::bits_of;

// The register that holds the mode, without its exception flags.
#ifdef __x86_64__
constexpr std::uint64_t kFlushes = 0x8040;
std::uint64_t control_bits() { return _mm_getcsr() & ~0x3fU; }
void set_control_bits(std::uint64_t bits) { _mm_setcsr(bits); }
#else
constexpr std::uint64_t kFlushes = 1 << 24;
std::uint64_t control_bits() {
  std::uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_control_bits(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#endif

// Flushing, rounding upward, and trapping where the processor can.
void enter_hostile_mode() {
  std::feclearexcept(FE_ALL_EXCEPT);
  set_control_bits(control_bits() | kFlushes);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
}

// Enough for several threads, with a subnormal in every other element.
Call call_with_subnormals(const Signature& op) {
  Call call = testing::random_call(op, DType::float32, {70, 600},
                                   {.dim = {1}, .reduction = Reduction::none}, true);
  auto* values = reinterpret_cast<float*>(call.inputs[op.primary()].data());
  for (int i = 0; i < 70 * 600; i += 2) values[i] *= 0x1p-140F;
  return call;
}

TEST(FloatMode, TheCallersChangesNoResultAndIsKept) {
  for (const Signature& op : signatures()) {
    const Call call = call_with_subnormals(op);
    set_num_threads(1);
    const auto expected = bits_of(run(call));
    // A new count starts new threads, which inherit the mode.
    for (const int threads : {1, 2 + int(op.name.size() % 3)}) {
      const StandardFloatMode restorer;
      enter_hostile_mode();
      const std::uint64_t mode = control_bits();
      set_num_threads(threads);
      EXPECT_TRUE(bits_of(run(call)) == expected) << op.name << " on " << threads << " threads";
      EXPECT_EQ(control_bits(), mode);
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
    }
  }
}

TEST(FloatMode, IsKeptWhenACallIsRefused) {
  const StandardFloatMode restorer;
  enter_hostile_mode();
  const std::uint64_t mode = control_bits();
  EXPECT_THROW(softmax(zeros({2}), 5), std::out_of_range);
  EXPECT_EQ(control_bits(), mode);
}

TEST(FloatMode, TensorsKeepTheirSubnormalsWhenTheCallerFlushes) {
  const StandardFloatMode restorer;
  enter_hostile_mode();
  const Tensor tiny = full({1}, 0x1p-149);
  EXPECT_EQ(std::get<double>(item(tiny)), 0x1p-149);
  EXPECT_TRUE(std::get<bool>(item(any(tiny))));
  EXPECT_FALSE(equal(tiny, zeros({1})));
  EXPECT_EQ(format_tensor(tiny), "tensor([1.4013e-45])");
}

TEST(Fork, AChildComputesTheSameWhileItsParentsThreadsAreBusy) {
  const Call call = call_with_subnormals(signature("softmax"));
  set_num_threads(4);
  const auto expected = bits_of(run(call));
  std::atomic<bool> is_done = false;
  // Each new count makes a pool, which is when the most locks are held.
  std::thread busy([&] {
    for (int turn = 0; !is_done; ++turn) {
      set_num_threads(2 + turn % 2);
      run(call);
    }
  });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      set_num_threads(3);
      _exit(bits_of(run(call)) == expected ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  is_done = true;
  busy.join();
}

}  // namespace
}  // namespace lastbit
