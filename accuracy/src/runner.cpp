#include "accuracy/runner.h"

#include <bit>
#include <cfenv>
#include <limits>

#include "core/text.h"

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
  std::string changes;
  const auto note = [&](bool changed, std::string_view what) {
    if (changed) changes += text(changes.empty() ? "" : " and ", what);
  };
  note(before.rounding != after.rounding, after.rounding);
  note(before.flushes_results != after.flushes_results, "flush-to-zero");
  note(before.flushes_inputs != after.flushes_inputs, "denormals-are-zero");
  note(before.shortens_long_double != after.shortens_long_double, "a reduced x87 precision");
  return changes;
}

// Poison travels to a subject's own memory and back with the elements, so stray writes show there
// too.
void call(const Subject& subject, const Invocation& invocation) {
  std::vector<Tensor> copies;
  const Options& options = invocation.options;
  Call made{
      invocation.op, {}, subject.memory == nullptr ? options : subject.memory->holding(options)};
  for (const Placed& operand : invocation.operands) {
    if (subject.memory != nullptr) copies.push_back(subject.memory->upload(operand.memory));
    made.inputs.push_back(copies.empty() ? operand.tensor : operand.tensor_in(copies.back()));
  }
  const Tensor output = made.inputs.back();
  made.inputs.pop_back();
  subject.run(made, output);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    subject.memory->download(copies[i], invocation.operands[i].memory);
  }
}

}  // namespace

Tensor Placed::tensor_in(const Tensor& copy) const {
  return Tensor::view(copy.data() + (tensor.data() - memory.data()), tensor.dtype(), tensor.shape(),
                      tensor.strides())
      .located_on(copy.device());
}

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

Runner in_process(Subject subject) {
  return [subject = std::move(subject)](const Invocation& invocation) -> std::optional<Mishap> {
    try {
      const std::string change = mode_change_by([&] { call(subject, invocation); });
      if (change.empty()) return {};
      return Mishap{Fault::changed_mode, "the call left the processor set to " + change};
    } catch (const SubjectFault& error) {
      return Mishap{error.fault, error.what()};
    } catch (const std::exception& error) {
      return Mishap{Fault::exception, error.what()};
    }
  };
}

}  // namespace lastbit::accuracy
