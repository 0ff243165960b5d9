#pragma once

#include <span>
#include <vector>

#include "accuracy/runner.h"
#include "accuracy/storage.h"

namespace lastbit::accuracy {

/// Memory for many calls of one shape, on dense tensors. It makes Trial's checks at the speed of a
/// copy.
class DenseCall {
 public:
  DenseCall(const std::string& op, DType dtype, const Shape& shape, const Options& options);

  /// Where to put an input's elements before run().
  [[nodiscard]] std::byte* input(std::size_t index) { return inputs_[index].tensor().data(); }
  [[nodiscard]] Shape input_shape(std::size_t index) { return inputs_[index].tensor().shape(); }

  /// Poisons the output first.
  std::optional<Mishap> run(const Runner& runner);

  [[nodiscard]] Tensor output() { return output_.tensor(); }

  /// What an element holds until it is written.
  [[nodiscard]] const std::byte* poison() { return blank_.memory().data(); }

 private:
  std::string op_;
  Options options_;
  std::vector<Storage> inputs_;
  std::vector<Storage> lent_inputs_;
  Storage blank_;
  Storage output_;
};

}  // namespace lastbit::accuracy
