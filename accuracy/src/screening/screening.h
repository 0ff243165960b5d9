// Grading in bulk, for real formats of up to 32 bits. An estimate in float64 grades an output only
// where its error bound leaves no doubt. MPFR grades the others, a random sample, and every
// witness.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "calls/test_case.h"
#include "inputs/random.h"
#include "metric/summary.h"
#include "oracle/screen.h"

namespace lastbit::accuracy {

bool can_screen(const std::string& op, DTypes dtypes);

/// For a loss, those that give a result for each element.
inline const Attributes kUnreduced = {{"reduction", "none"}};

/// Some of a call's rows, and what a subject made of them.
struct RowBlock {
  /// Every input has the shape (rows, length).
  oracle::Problem problem;
  /// Row by row.
  std::vector<double> got{};
  /// The first row's number among all that are graded.
  std::int64_t first_row = 0;

  /// With room for the inputs, which are not yet set. The rows run along the last dim, whatever the
  /// attributes say.
  static RowBlock of(const std::string& op, DType output, const Attributes& attributes);
  void resize(std::int64_t rows, std::int64_t length, bool reduces);

  [[nodiscard]] std::size_t rows() const { return problem.inputs[0].shape[0]; }
  [[nodiscard]] std::size_t outputs_per_row() const { return got.size() / rows(); }
  [[nodiscard]] RowBlock row(std::size_t index) const;
};

class Screening {
 public:
  /// `stream` selects the audited rows.
  Screening(const std::string& op, DTypes dtypes, const Attributes& attributes,
            const std::optional<Budget>& budget, std::uint64_t stream);

  /// The block has rows, and they have outputs.
  void add(const RowBlock& block);
  /// With estimates that are already made.
  void add(const RowBlock& block, std::span<const oracle::Estimate<double>> estimates);
  void merge(const Screening& later);

  /// Has MPFR grade the witnesses. Their `index` is a row's number and a position in it.
  [[nodiscard]] Summary finish() const;

 private:
  /// An output that may become a witness.
  struct Candidate {
    std::shared_ptr<const RowBlock> row;
    std::size_t position;
  };

  class BlockPass;

  DTypes dtypes_;
  bool has_signed_zeros_;
  Summary summary_;
  std::map<std::string, Candidate> candidates_;
  Random random_;
  std::int64_t rows_until_audit_;
  std::vector<oracle::Estimate<double>> estimates_;
  /// Of the last block, or empty under a budget that is not in noise.
  std::vector<oracle::Noise> noises_;
};

}  // namespace lastbit::accuracy
