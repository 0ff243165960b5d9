#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calls/attributes.h"
#include "calls/dtypes.h"
#include "calls/ops.h"
#include "calls/storage.h"
#include "oracle/oracle.h"

namespace lastbit::accuracy {

/// One op, which reads some of a program's inputs and gives one of its outputs.
struct Node {
  std::string op;
  /// For each array that the op takes, the name of the program's input.
  std::map<std::string, std::string> arguments;
  Attributes attributes;
  std::string output = "output";
};

/// What a subject is asked to compute.
struct Program {
  std::string name;
  std::vector<Node> nodes;

  /// A named op is one node. Its inputs have the op's own names and order.
  [[nodiscard]] bool is_named_op() const { return nodes.size() == 1 && nodes[0].op == name; }
};

struct Input {
  std::string name;
  DType dtype;
  oracle::Array values;
  Layout layout{};
};

/// One call in full, by value. It can be saved, shrunk, and given to any subject.
struct TestCase {
  Program program;
  std::vector<Input> inputs;
  /// One for each node.
  std::vector<Layout> output_layouts;
  /// As Case::label.
  std::string label{};
  /// If any are given, the sorted row-major indices of the only results of a named op to compare
  /// with the oracle. It is not saved, so a replay grades them all.
  std::vector<std::size_t> sample{};
  /// For a named op whose output is to have another dtype than the op gives it.
  std::optional<DType> output_dtype{};

  /// The position of the input with this name. Throws std::invalid_argument.
  [[nodiscard]] std::size_t position_of(std::string_view name) const;
  [[nodiscard]] const Input& input(std::string_view name) const {
    return inputs[position_of(name)];
  }
};

/// A call of a named op on dense arrays. Attributes that the op does not take are dropped, and
/// those that are not given have their defaults.
TestCase named_op(const std::string& op, DTypes dtypes, std::vector<oracle::Array> arrays,
                  const Attributes& attributes, std::optional<Input> boundaries = {});

enum class Values : std::uint8_t { all, integers_only };

/// The same, from a call's tensors. Throws as the op would, if the call is bad.
TestCase named_op(const Call& call, Values wanted = Values::all);

/// A named op whose floating-point inputs have shapes that fit this domain, and no values yet.
TestCase blank_case(const std::string& op, DTypes dtypes, const Shape& domain,
                    const Attributes& attributes, std::optional<Input> boundaries = {});

/// The named op, with its output in the second of these dtypes.
TestCase with_output(TestCase test, DTypes dtypes);

/// Those of a named op. For any other program, its first output's is given as both.
DTypes dtypes_of(const TestCase& test);

/// The lengths or the offsets of a segment op, in int32 or int64.
Input boundaries_input(const oracle::Segments& segments, DType dtype = DType::int64);

/// The node's lengths or offsets, or null.
const Input* boundaries_of(const TestCase& test, const Node& node);

/// The node's call, on the tensors that the function gives for the names of the program's inputs.
Call call_of(const Node& node, const std::function<Tensor(const std::string&)>& tensor_named);

/// One for each node. Throws as an op would, if its call is bad.
std::vector<OutputType> output_types(const TestCase& test);

/// The oracle's form of a node.
oracle::Problem problem_of(const TestCase& test, const Node& node, DType output);

/// The rows and the output's shape of a node.
oracle::Solution lay_out(const TestCase& test, const Node& node);

/// The shape of the elements that a named op moves over.
Shape domain_of(const TestCase& test);

/// Checks everything, since the case may come from a user's file. Throws std::invalid_argument.
void validate(const TestCase& test);

}  // namespace lastbit::accuracy
