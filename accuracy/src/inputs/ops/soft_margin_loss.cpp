#include <algorithm>
#include <array>
#include <cmath>

#include "inputs/families/families.h"

namespace lastbit::accuracy::soft_margin_loss_suite {
namespace {

void complete(Context& context, Case& made) {
  const std::string reduction(name(kReductions[context.variant]));
  made.attributes = {{"reduction", reduction}};
  if (reduction != "none" && !made.label.empty()) {
    // The table shows the reductions only where they differ most.
    const bool shown = made.inputs[0].real.empty();
    made.label = shown ? text(made.label, ", ", reduction) : "";
  }
  if (made.inputs.size() > 1) return;
  const Shape& shape = made.inputs[0].shape;
  oracle::Array target{made.is_strided ? broadcast_source(shape, context.random) : shape, {}};
  target.real.resize(oracle::element_count(target.shape));
  // With one sign throughout, a sum can be as tiny or as huge as its terms.
  const double common = context.random.pick({0, 0, 1, -1});
  for (double& t : target.real) t = common == 0 ? context.random.sign() : common;
  made.inputs.push_back(std::move(target));
}

template <class Draw>
Case samples(std::int64_t count, Draw draw) {
  Case made{{{{count}, {}}, {{count}, {}}}};
  for (std::int64_t i = 0; i < count; ++i) {
    const auto [x, t] = draw();
    made.inputs[0].real.push_back(x);
    made.inputs[1].real.push_back(t);
  }
  return made;
}

// The product is then inexact, and exp multiplies its error by the margin.
Case non_unit_targets(Context& context) {
  Random& random = context.random;
  const double reach = context.index % 2 == 0 ? underflow_depth(context.format) + 3 : 10;
  const int octaves = context.index % 4 < 2 ? 3 : std::max(context.format.max_exponent - 11, 1);
  return samples(1000, [&] {
    const double t = random.sign() * random.magnitude(-octaves, octaves);
    return std::pair{random.uniform(-reach, reach) / t, t};
  });
}

Case subnormal_losses(Context& context) {
  Random& random = context.random;
  const double margin = underflow_depth(context.format) + random.uniform(-10, 6);
  return samples(1 + random.below(600), [&] {
    return std::pair{margin + random.uniform(0, 1), 1.0};
  });
}

// Losses and sums that overflow although their mean may not.
Case huge_losses(Context& context) {
  Random& random = context.random;
  const double top = largest(context.format);
  const bool all_largest = random.one_in(4);
  return samples(1 + random.below(40), [&] {
    if (all_largest) return std::pair{-top, 1.0};
    const std::pair huge{-top * random.uniform(0.1, 1), random.uniform(0.5, 4)};
    if (!random.one_in(4)) return std::pair{random.normal(), 1.0};
    return random.one_in(2) ? huge : std::pair{huge.second, huge.first};
  });
}

Case special_pairs(Context& context) {
  const std::vector<double> values = special_values(context.format);
  const double x = values[context.index % values.size()];
  const double t = values[context.index / values.size()];
  return {{{{2}, {x, 0.5}}, {{2}, {t, 1}}}};
}

std::vector<Family> own_families() {
  const std::int64_t values = std::ssize(special_values(oracle::kFloat32));
  return {{"non_unit_targets", "targets of any size, at every margin", 8, 320, non_unit_targets},
          {"subnormal_losses", "margins at which the loss is subnormal", 10, 400, subnormal_losses},
          {"huge_losses", "losses that overflow, or whose sum does", 40, 1600, huge_losses},
          {"special_pairs", "all pairs of special values", values * values, values * values,
           special_pairs}};
}

std::vector<EdgeCase> edge_cases() {
  return {{"empty", {{}, {}}},
          {"a zero target", {{3}, {0}}},
          {"1 + exp rounds to 1", {{40}, {1}}},
          {"exp overflows", {{-800}, {1}}},
          {"an inexact product", {{3.3}, {2.7}}},
          {"a margin of +inf", {{kInfinity}, {1}}},
          {"a margin of -inf", {{2}, {-kInfinity}}},
          {"0 times inf", {{kInfinity}, {0}}},
          {"NaN", {{kNaN}, {1}}}};
}

std::vector<double> margins(const std::vector<std::vector<double>>& inputs) {
  // A sum over several samples has no one margin.
  return {inputs[0].size() == 1 ? inputs[0][0] * inputs[1][0] : kNaN};
}

void complete_backward(Context& context, Case& made) {
  complete(context, made);
  const bool is_reduced = kReductions[context.variant] != Reduction::none;
  oracle::Array gradient = gradient_like(is_reduced ? Shape{} : made.inputs[0].shape, context);
  if (!made.label.empty()) std::ranges::fill(gradient.real, 1);
  made.inputs.insert(made.inputs.begin(), std::move(gradient));
}

std::vector<Family> loss_families() {
  return joined(
      {{real_edge_cases(edge_cases())}, magnitude_families(), own_families(), layout_families()});
}

[[maybe_unused]] const std::array kSuites = {
    Registry<Suite>({"soft_margin_loss",
                     "log(1 + exp(-target * input)), with its sum and mean",
                     loss_families(),
                     Axis{"margin: target times input", margins},
                     complete,
                     kReductions.size(),
                     {1, -1}}),
    Registry<Suite>(
        {"soft_margin_loss_backward", "the derivative of soft_margin_loss, in reverse mode",
         joined({loss_families(),
                 picked(gradient_families(), {"extreme_gradients", "special_gradients"})}),
         Axis{"margin: target times input", margins}, complete_backward, kReductions.size()})};

}  // namespace
}  // namespace lastbit::accuracy::soft_margin_loss_suite
