// What each op is tested on: named families of seeded cases.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "calls/test_case.h"
#include "inputs/random.h"
#include "metric/format.h"
#include "metric/summary.h"

namespace lastbit::accuracy {

/// One call, before it is laid out in memory.
struct Case {
  std::vector<oracle::Array> inputs;
  /// The dims along which its rows run. An op that takes no `dim` ignores them.
  Shape dim{};
  /// Whether the inputs and the output get random strides.
  bool is_strided = false;
  /// A labelled case is shown whole in the report's table of special values.
  std::string label{};
  /// Whether the family has settled what a row is, so that Suite::complete must not change that.
  bool has_fixed_rows = false;
  /// As TestCase::sample. It applies if the output has the input's shape.
  std::vector<std::size_t> sample{};
  /// Any others that the op takes, and its lengths or offsets.
  Attributes attributes{};
  std::optional<Input> boundaries{};
};

enum class Gradient : std::uint8_t { mixed, extreme, special, nearly_flat, cancelling };

struct Context {
  Format format;
  bool is_complex;
  /// Which of the family's cases to make, and which of the suite's variants of it.
  std::int64_t index;
  int variant;
  Random random;
  /// A family may set this, to say what Suite::complete should draw for a gradient.
  Gradient gradient = Gradient::mixed;
};

enum class Profile : std::uint8_t { quick, nightly };

struct Family {
  std::string name;
  std::string description;
  std::int64_t quick_cases;
  std::int64_t nightly_cases;
  /// Values need not be representable: they are rounded afterwards.
  std::function<Case(Context&)> make;
  bool for_real = true;
  bool for_complex = true;
  /// With empty cells. Such a family has one case.
  std::optional<Chart> chart{};
  /// Whether each case has millions of elements.
  bool is_costly = false;
  /// A survey of all ops takes one in so many of its quick cases, or none if this is 0. A prime
  /// makes the sample go through an op's variants in turn.
  std::int64_t survey_step = 13;
};

/// Gives each output of a row its place on the horizontal axis of the report's error plot. The
/// inputs are the row's real parts, the primary one's first. A reduction's place is the last one.
struct Axis {
  std::string label;
  std::vector<double> (*places)(const std::vector<std::vector<double>>& inputs);
};

struct Suite {
  /// The op's.
  std::string name;
  std::string description;
  std::vector<Family> families;
  Axis axis;
  /// Families make one input and a dim. This adds whatever else the op takes.
  std::function<void(Context&, Case&)> complete{};
  /// How many ways complete() has of doing so. Each case is run in all of them.
  int variants = 1;
  /// For a pointwise op with two inputs: the values of the second at which the first is swept.
  std::vector<double> sweep_partners{};
};

const Suite& suite(std::string_view op);

/// Every op that has a suite, sorted by name.
std::vector<Signature> gradable_ops();

/// The op's families for this dtype. None if the op does not accept it.
std::vector<const Family*> families(std::string_view op, DType dtype);

/// Throws std::invalid_argument if the op has none of this name for the dtype.
const Family& family_named(std::string_view op, DType dtype, std::string_view name);

/// Counting each variant.
std::int64_t case_count(std::string_view op, const Family& family, Profile profile);

/// Case `index` of a family. The same arguments always give the same case, whatever the profile.
/// Throws std::invalid_argument or std::out_of_range if there is none.
TestCase make_test_case(const std::string& op, DTypes dtypes, std::string_view family,
                        std::uint64_t seed, std::int64_t index);

}  // namespace lastbit::accuracy
