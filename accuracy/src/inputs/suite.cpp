#include "inputs/suite.h"

#include <array>
#include <numbers>
#include <numeric>

#include "core/registry.h"
#include "core/text.h"

namespace lastbit::accuracy {
namespace {

Case make_case(const Suite& owner, DType dtype, const Family& family, std::uint64_t seed,
               std::int64_t index) {
  Context context{format_of(dtype), is_complex(dtype), index / owner.variants,
                  static_cast<int>(index % owner.variants),
                  Random(seed, text(owner.name, '/', name(dtype), '/', family.name, '/', index))};
  Case made = family.make(context);
  if (owner.complete) owner.complete(context, made);

  for (oracle::Array& input : made.inputs) {
    if (context.is_complex && !input.is_complex) {
      // A real pattern in a complex dtype: its phases are all 0, all alike, or anywhere.
      const double spread = context.random.pick({0, 0.3, std::numbers::pi, std::numbers::pi});
      input.is_complex = true;
      input.imag.resize(input.real.size());
      for (double& phase : input.imag) phase = context.random.uniform(-spread, spread);
    }
    for (double& value : input.real) value = round_to(value, context.format);
    for (double& value : input.imag) value = round_to(value, context.format);
  }
  return made;
}

Layout random_layout(std::size_t rank, Random& random) {
  constexpr std::array<std::int64_t, 6> kSteps = {1, 1, 1, 2, -1, -3};
  Layout layout{std::vector<std::size_t>(rank), {}, random.below(8)};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  for (std::size_t dim = 0; dim < rank; ++dim) {
    std::swap(layout.order[dim], layout.order[random.below(static_cast<std::int64_t>(dim) + 1)]);
    layout.steps.push_back(random.pick(kSteps));
  }
  return layout;
}

}  // namespace

const Suite& suite(std::string_view op) { return Registry<Suite>::find("op", op); }

std::vector<Signature> gradable_ops() {
  std::vector<Signature> all;
  for (const Suite& each : Registry<Suite>::all()) all.push_back(arguments(each.name));
  return all;
}

std::vector<const Family*> families(std::string_view op, DType dtype) {
  std::vector<const Family*> found;
  if (!arguments(op).accepts(dtype)) return found;
  for (const Family& family : suite(op).families) {
    if (is_complex(dtype) ? family.for_complex : family.for_real) found.push_back(&family);
  }
  return found;
}

const Family& family_named(std::string_view op, DType dtype, std::string_view name) {
  const std::vector<const Family*> offered = families(op, dtype);
  return *choose("family", name, offered,
                 [](const Family* each) -> std::string_view { return each->name; });
}

std::int64_t case_count(std::string_view op, const Family& family, Profile profile) {
  return suite(op).variants *
         (profile == Profile::quick ? family.quick_cases : family.nightly_cases);
}

TestCase make_test_case(const std::string& op, DTypes dtypes, std::string_view family,
                        std::uint64_t seed, std::int64_t index) {
  const DType dtype = dtypes.input;
  const Family& chosen = family_named(op, dtype, family);
  const std::int64_t cases = case_count(op, chosen, Profile::nightly);
  if (index < 0 || index >= cases) {
    throw std::out_of_range(text("family ", family, " has cases 0 to ", cases - 1));
  }
  Case made = make_case(suite(op), dtype, chosen, seed, index);
  made.attributes["dim"] = made.dim;
  TestCase test = named_op(op, dtypes, std::move(made.inputs), made.attributes, made.boundaries);
  test.label = made.label;
  if (!made.sample.empty() && output_types(test)[0].shape == domain_of(test)) {
    test.sample = std::move(made.sample);
  }
  if (!made.is_strided) return test;
  Random random(seed, text("layout/", index));
  test.output_layouts = {random_layout(output_types(test)[0].shape.size(), random)};
  for (Input& input : test.inputs) {
    if (!is_integral(input.dtype)) input.layout = random_layout(input.values.shape.size(), random);
  }
  return test;
}

}  // namespace lastbit::accuracy
