#pragma once

#include <string>
#include <vector>

#include "accuracy/storage.h"
#include "lastbit/call.h"
#include "oracle/oracle.h"

namespace lastbit::accuracy {

/// One call in full, by value. It can be saved, shrunk, and given to any subject.
struct Scenario {
  std::string op;
  DType dtype;
  /// They hold values of `dtype`.
  std::vector<oracle::Array> inputs;
  Options options{};
  /// Those of the inputs and then of the output, or none if all are dense.
  std::vector<Layout> layouts{};
  /// As Case::label.
  std::string label{};
  /// If any are given, the sorted row-major indices of the only outputs to compare with the oracle.
  /// It is not saved, so a replay grades them all.
  std::vector<std::size_t> sample{};

  [[nodiscard]] Layout layout(std::size_t operand) const {
    return layouts.empty() ? Layout{} : layouts[operand];
  }
};

/// Case `index` of a family. Throws std::invalid_argument or std::out_of_range if there is none.
Scenario make_scenario(const std::string& op, DType dtype, std::string_view family,
                       std::uint64_t seed, std::int64_t index);

/// The oracle's form of the call, with the inputs as they are.
oracle::Problem problem_of(const std::string& op, DType dtype, std::vector<oracle::Array> inputs,
                           const Options& options, std::vector<std::size_t> only = {});

/// Throws as the op would, if the call is bad.
Shape checked_output_shape(const Scenario& scenario);

/// The shape of the elements that the op moves over.
Shape domain_of(const std::string& op, const std::vector<oracle::Array>& inputs);

/// The rows and the output's shape of a call with this domain.
oracle::Solution lay_out(const std::string& op, const Shape& shape, const Options& options);

/// docs/results.md describes the JSON.
std::string to_json(const Scenario& scenario);

/// Checks everything, since the text may be a user's file. Throws std::invalid_argument.
Scenario scenario_from_json(const std::string& json);

}  // namespace lastbit::accuracy
