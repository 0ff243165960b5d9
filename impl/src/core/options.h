#pragma once

#include "lastbit/call.h"

namespace lastbit {

/// Calls visit(name, field) for each field of an Options. Code that converts options to or from
/// another form goes by the fields' types, so that a new option is named only here and in the
/// public structs.
template <class AnyOptions, class Visit>
void for_each_option(AnyOptions& options, Visit visit) {
  using Name = std::string_view;
  visit(Name("dim"), options.dim);
  visit(Name("keepdim"), options.keepdim);
  visit(Name("reduction"), options.reduction);
  visit(Name("beta"), options.beta);
  visit(Name("correction"), options.correction);
  visit(Name("reduce"), options.reduce);
  visit(Name("lengths"), options.segments.lengths);
  visit(Name("offsets"), options.segments.offsets);
  visit(Name("axis"), options.segments.axis);
  visit(Name("unsafe"), options.segments.unsafe);
  visit(Name("initial"), options.segments.initial);
}

/// Throws std::invalid_argument.
inline void parse_option(std::string_view word, Reduction& to) { to = parse_reduction(word); }
inline void parse_option(std::string_view word, Reduce& to) { to = parse_reduce(word); }

}  // namespace lastbit
