// The names of faults and conventions.
#include <array>
#include <functional>

#include "core/text.h"
#include "metric/metric.h"

namespace lastbit::accuracy {
namespace {

constexpr std::array<std::string_view, 19> kFaultNames = {
    "over_budget",  "wrong_class", "flushed_subnormal", "wrong_zero_sign", "phase_out_of_range",
    "unwritten",    "stray_write", "wrong_shape",       "wrong_dtype",     "changed_input",
    "exception",    "crash",       "undecided",         "gross_error",     "time_out",
    "changed_mode", "over_noise",  "rms_over_noise",    "shared_overflow"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kConventions = {{
    {"infinite_logit", "a row with +inf gives NaN throughout"},
    {"phases_at_infinity",
     "real parts of +inf with differing phases follow C's complex arithmetic, and stay so"},
    {"infinite_phase", "an infinite phase gives NaN, unless its real part is infinite too"},
    {"unwrapped_phase", "phases lie within [-pi, pi]"},
    {"zero_gradient", "a gradient of 0 adds nothing, even where its weights are NaN"},
    {"infinite_gradient", "a complex gradient that is not finite gives NaN in both parts"},
    {"saturation", "a float8 result that overflows is an infinity, or NaN in e4m3"},
}};

}  // namespace

std::string_view name(Fault fault) { return kFaultNames.at(static_cast<std::size_t>(fault)); }

Fault parse_fault(std::string_view text) {
  return static_cast<Fault>(&choose("fault", text, kFaultNames, std::identity()) -
                            kFaultNames.data());
}

std::vector<std::string_view> fault_names() { return {kFaultNames.begin(), kFaultNames.end()}; }

std::string_view name(Convention convention) {
  return kConventions.at(static_cast<std::size_t>(convention) - 1).first;
}

std::map<std::string_view, std::string_view> conventions() {
  return {kConventions.begin(), kConventions.end()};
}

}  // namespace lastbit::accuracy
