// Certified reference values. Each is an enclosure from interval arithmetic, computed at rising
// precision until it is narrower than 2^-20 ULP.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "oracle/array.h"
#include "oracle/attributes.h"

namespace lastbit::oracle {

/// A binary floating-point format with subnormals.
struct Format {
  int precision;
  /// Normal numbers lie in [2^min_exponent, 2^(max_exponent + 1)).
  int min_exponent;
  int max_exponent;
  /// Without them, the top binade is in use, but for its last code, which is NaN.
  bool has_infinities = true;

  [[nodiscard]] constexpr bool is_float8() const { return precision <= 4; }
};

inline constexpr Format kFloat8E4M3{4, -6, 8, false};
inline constexpr Format kFloat8E5M2{3, -14, 15};
inline constexpr Format kFloat16{11, -14, 15};
inline constexpr Format kBFloat16{8, -126, 127};
inline constexpr Format kFloat32{24, -126, 127};
inline constexpr Format kFloat64{53, -1022, 1023};

/// The widest enclosure that counts as decided, in ULP.
inline constexpr double kTightness = 0x1p-20;

/// Where the mathematics leaves room, and the reference is lastbit's choice. See docs/ops.md.
enum class Convention : std::uint8_t {
  none,
  infinite_logit,
  phases_at_infinity,
  infinite_phase,
  unwrapped_phase,
  zero_gradient,
  infinite_gradient,
  saturation,
};

/// The error to expect of an op's usual stable formula, as docs/contract.md defines it. It is a
/// model, and is not certified.
struct Noise {
  /// The error's standard deviation. It is finite, and at least one rounding of the result.
  double deviation = 0;
  /// Whether that formula can leave the range of its numbers on the way, and so give anything.
  bool overflows = false;
};

/// One exact real result r.
struct Reference {
  enum class Kind : std::uint8_t { finite, nan, plus_infinity, minus_infinity, undecided };

  Kind kind = Kind::undecided;
  /// ulp(r) = 2^ulp_exponent. An enclosure that straddles a power of two takes the smaller ULP.
  int ulp_exponent = 0;
  /// r / ulp(r) lies within `radius` of nearest + offset. `nearest` is that sum rounded to an
  /// integer, ties to even, and has r's sign when it is zero.
  double nearest = 0;
  double offset = 0;
  double radius = 0;
  /// S in docs/contract.md: the size of what the mathematics itself cancels.
  double scale = 0;
  Convention convention = Convention::none;
  /// Whether r is chosen from the inputs, so that the contract allows no error at all.
  bool is_choice = false;
  Noise noise{};
};

struct Problem {
  std::string op;
  /// The floating-point ones, in the op's order.
  std::vector<Array> inputs;
  /// The result's.
  Format format;
  Attributes attributes{};
  /// The integer input of a segment op.
  Segments segments{};
  /// If any are given, the sorted row-major indices of the only results that are wanted. The others
  /// may stay undecided. A few results of a long row then cost far less than all, and are a little
  /// less tight.
  std::vector<std::size_t> only{};

  template <class T>
  [[nodiscard]] std::optional<T> get(std::string_view name) const {
    return attribute<T>(attributes, name);
  }
};

struct Solution {
  Sizes shape;
  /// The elements of the inputs, once spread, that were computed together.
  Rows rows;
  /// Whether a row has one result, and not one for each element.
  bool reduces;
  /// Whether the contract fixes the sign of a zero result.
  bool has_signed_zeros;
  /// Row-major.
  std::vector<Reference> real{};
  std::vector<Reference> imag{};
  /// Whether `imag` holds phases, which count modulo 2 pi.
  bool has_phases = false;
  /// For the backward op of a reduction: the forward result's, which has an element for each row.
  std::optional<Sizes> gradient_shape{};
  /// False for an op whose inputs do not line up with its results, such as a matrix product. Each
  /// result is then a row of its own, and the inputs keep their shapes.
  bool inputs_follow_rows = true;
};

/// The Solution without its references. It reads only the shapes of the inputs, and where they
/// follow the rows, one that has the shape of the rows is enough.
Solution lay_out(const Problem& problem);

/// The inputs, each broadcast to the shape of the layout's rows if it follows them. A gradient that
/// has Solution::gradient_shape is repeated along each row.
std::vector<Array> spread(std::vector<Array> inputs, const Solution& layout);

inline constexpr long kPrecisionCap = 8192;

/// A result that is still too wide at `precision_cap` bits is undecided.
Solution solve(const Problem& problem, long precision_cap = kPrecisionCap);

/// Whether the op's usual formula has several steps. The noise of any other is one rounding.
bool has_steps(const std::string& op);

/// The ops that have an oracle.
std::vector<std::string> ops();

/// The versions of MPFR and MPFI in use.
std::string library_versions();

}  // namespace lastbit::oracle
