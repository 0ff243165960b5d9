// The primitives by name, for everything that treats a whole kind of them alike.
#pragma once

#include <string_view>

#include "folds.h"
#include "functions.h"

namespace lastbit::oracle::graph {

template <class Primitive>
inline constexpr std::size_t kArity = requires(Interval x) {
  Primitive::interval(x);
}
? 1 : requires(Interval x) { Primitive::interval(x, x); }
? 2 : 3;

/// Calls visit(std::type_identity<Primitive>) if a pointwise primitive has this name.
bool visit_pointwise(std::string_view op, auto visit) {
  const auto is = [&]<class Primitive>(std::string_view name, Primitive) {
    if (op == name) visit(std::type_identity<Primitive>());
    return op == name;
  };
  return is("add", Add()) || is("sub", Sub()) || is("mul", Mul()) || is("div", Div()) ||
         is("neg", Neg()) || is("square", Square()) || is("logaddexp", LogAddExp()) ||
         is("cast", Cast()) || is("share", Share()) || is("perturb", Perturb()) ||
         is("nearby", Nearby()) || is("abs", Abs()) || is("max", Max()) || is("less", Less()) ||
         is("equal", Equal()) || is("chosen", Chosen()) || is("isnan", IsNan()) ||
         is("select", Select()) || is("floor", Floor()) || is("round", Round()) ||
         is("exp", Exp()) || is("expm1", Expm1()) || is("log", Log()) || is("log1p", Log1p()) ||
         is("sqrt", Sqrt()) || is("root", Root()) || is("sin", Sin()) || is("cos", Cos()) ||
         is("sigmoid", Sigmoid()) || is("tanh", Tanh()) || is("atan", Atan()) || is("erf", Erf()) ||
         is("erfc", Erfc()) || is("relative", Relative());
}

/// Calls visit(std::type_identity<Fold>, is_scan) for "reduce_NAME" and "scan_NAME".
bool visit_fold(std::string_view op, auto visit) {
  const bool is_scan = op.starts_with("scan_");
  if (!is_scan && !op.starts_with("reduce_")) return false;
  op.remove_prefix(op.find('_') + 1);
  const auto is = [&](std::string_view name, auto fold) {
    if (op == name) visit(fold, is_scan);
    return op == name;
  };
  return is("sum", std::type_identity<Sum>()) || is("prod", std::type_identity<Chain<Mul>>()) ||
         is("max", std::type_identity<Chain<Max>>()) ||
         is("logaddexp", std::type_identity<Chain<LogAddExp>>()) ||
         is("argmax", std::type_identity<ArgMax>());
}

}  // namespace lastbit::oracle::graph
