// Finds out how a subject changed the floating-point mode.
#include <bit>
#include <cfenv>
#include <limits>

#include "core/text.h"
#include "subjects/runner.h"

namespace lastbit::accuracy {
namespace {

// Found by arithmetic, which sees the mode that is really in force on any processor.
struct Mode {
  std::string_view rounding;
  bool flushes_results;
  bool flushes_inputs;
  bool shortens_long_double;

  static Mode current() {
    const volatile float one = 1;
    const volatile float nudge = 0x1.8p-24F;
    const volatile float least_normal = std::numeric_limits<float>::min();
    const volatile float subnormal = std::numeric_limits<float>::denorm_min();
    const volatile long double long_one = 1;
    const bool grows = one + nudge > one;
    const bool falls = -one - nudge < -one;
    const std::string_view rounding = !grows && !falls                    ? "rounding towards zero"
                                      : !falls                            ? "rounding upward"
                                      : !grows                            ? "rounding downward"
                                      : std::fegetround() == FE_TONEAREST ? "rounding to nearest"
                                                                          : "directed x87 rounding";
    const volatile float halved = least_normal / 2;
    const bool flushes_inputs = subnormal * 0x1p100F == 0;
    return {rounding, std::bit_cast<std::uint32_t>(static_cast<float>(halved)) == 0, flushes_inputs,
            long_one + std::numeric_limits<long double>::epsilon() == long_one};
  }
};

std::string describe_change(const Mode& before, const Mode& after) {
  std::vector<std::string_view> changes;
  const auto note = [&](bool changed, std::string_view what) {
    if (changed) changes.push_back(what);
  };
  note(before.rounding != after.rounding, after.rounding);
  note(before.flushes_results != after.flushes_results, "flush-to-zero");
  note(before.flushes_inputs != after.flushes_inputs, "denormals-are-zero");
  note(before.shortens_long_double != after.shortens_long_double, "a reduced x87 precision");
  return join(changes, " and ");
}

}  // namespace

std::string mode_change_by(const std::function<void()>& function) {
  struct Restorer {
    std::fenv_t saved{};
    Restorer() { std::fegetenv(&saved); }
    ~Restorer() { std::fesetenv(&saved); }
  } const restorer;
  const Mode before = Mode::current();
  function();
  return describe_change(before, Mode::current());
}

}  // namespace lastbit::accuracy
