#include "accuracy/suite.h"

#include <numbers>

#include "core/op.h"
#include "core/registry.h"
#include "core/text.h"

namespace lastbit::accuracy {

const Suite& suite(std::string_view op) { return Registry<Suite>::find("op", op); }

std::vector<Signature> gradable_ops() {
  std::vector<Signature> all;
  for (const Suite& each : Registry<Suite>::all()) all.push_back(arguments(each.name));
  return all;
}

const Signature& arguments(std::string_view op) {
  const std::optional<Form>& form = suite(op).form;
  return form ? form->signature : signature(op);
}

Outline checked_outline(const Call& call) {
  const std::optional<Form>& form = suite(call.op).form;
  return check_call(arguments(call.op), form ? form->geometry : find_op(call.op).geometry, call);
}

Shape checked_output_shape(const Call& call) { return checked_outline(call).shape; }

bool is_function(std::string_view op) {
  const Signature& own = arguments(op);
  return own.inputs.size() == 1 && (own.options.empty() || own.takes("beta"));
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

Case make_case(std::string_view op, DType dtype, const Family& family, std::uint64_t seed,
               std::int64_t index) {
  const Suite& owner = suite(op);
  Context context{format_of(dtype), is_complex(dtype), index / owner.variants,
                  static_cast<int>(index % owner.variants),
                  Random(seed, text(op, '/', name(dtype), '/', family.name, '/', index))};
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

}  // namespace lastbit::accuracy
