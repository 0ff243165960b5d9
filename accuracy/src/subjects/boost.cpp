#include <boost/math/special_functions/asinh.hpp>
#include <boost/math/special_functions/cbrt.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/expm1.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/log1p.hpp>
#include <boost/version.hpp>
#include <map>

#include "core/text.h"
#include "subjects/adapters.h"

namespace lastbit::accuracy {
namespace {

namespace math = boost::math;
namespace policies = math::policies;

// The default policy, but for returning NaN or an infinity where that would throw.
using Quiet = policies::policy<policies::domain_error<policies::ignore_error>,
                               policies::pole_error<policies::ignore_error>,
                               policies::overflow_error<policies::ignore_error>>;

template <class Generic>
ScalarFunction both(Generic function) {
  return {function, function};
}

ScalarFunction lookup(const std::string& op) {
  static const std::map<std::string, ScalarFunction> kFunctions = {
      {"asinh", both([](auto x) { return math::asinh(x, Quiet()); })},
      {"cbrt", both([](auto x) { return math::cbrt(x, Quiet()); })},
      {"erf", both([](auto x) { return math::erf(x, Quiet()); })},
      {"erfc", both([](auto x) { return math::erfc(x, Quiet()); })},
      {"expm1", both([](auto x) { return math::expm1(x, Quiet()); })},
      {"lgamma", both([](auto x) { return math::lgamma(x, Quiet()); })},
      {"log1p", both([](auto x) { return math::log1p(x, Quiet()); })}};
  return kFunctions.contains(op) ? kFunctions.at(op) : ScalarFunction{};
}

}  // namespace

Provider boost_math() {
  return from_scalars("boost",
                      text("Boost.Math ", BOOST_VERSION / 100000, '.', BOOST_VERSION / 100 % 1000),
                      lookup);
}

}  // namespace lastbit::accuracy
