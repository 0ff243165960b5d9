#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "screening/screening.h"
#include "search/search.h"
#include "subjects/call_memory.h"

namespace lastbit::accuracy {

/// Rows for one call. Every input has the shape (rows, length).
struct Batch {
  std::vector<oracle::Array> inputs;
  /// Whether the subject gets the rows as columns, along dim 0.
  bool is_transposed = false;
  /// For a segment op, to which each row is one segment.
  std::string reduce = "sum";

  [[nodiscard]] std::size_t rows() const { return inputs[0].shape[0]; }
  [[nodiscard]] std::size_t length() const { return inputs[0].shape[1]; }
};

/// Scores inputs for a search strategy, and keeps the evidence.
class Probe {
 public:
  Probe(SearchRequest request, SubjectUnderTest subject);

  [[nodiscard]] const SearchRequest& request() const { return request_; }

  /// From 0 at the start to 1 or more when the search must end.
  [[nodiscard]] double progress() const;
  [[nodiscard]] bool is_over() const { return progress() >= 1; }

  /// Each row's largest tightness, from the op's screen if it has one. With no budget it is the
  /// error over noise, if the op has several steps: a loss that the usual formula shares would draw
  /// the search away from what fails. For that reason too, faults that are counted apart score 0.
  const std::vector<double>& score(const Batch& batch);

  [[nodiscard]] SearchResult finish();

 private:
  /// A call, and what the subject returned.
  struct Evidence {
    TestCase test;
    oracle::Array output;
  };

  /// One measure of error: the last batch's by row, and the batch that had the largest.
  struct Record {
    std::vector<double> scores;
    double best_score = -1;
    std::optional<Evidence> best;
  };

  std::vector<CallFault> call(const Batch& batch);
  template <class Real>
  void score_by_screen(const Batch& batch, std::vector<oracle::Estimate<Real>>& estimates);
  void score_by_oracle(const Batch& batch);
  [[nodiscard]] Evidence evidence(const Batch& batch);
  void keep(const Summary& summary, const TestCase& test);
  [[nodiscard]] Summary certified(const Evidence& evidence) const;
  void certify(const Evidence& evidence) { keep(certified(evidence), evidence.test); }

  SearchRequest request_;
  SubjectUnderTest subject_;
  Format format_;
  std::optional<Budget> budget_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  SearchResult result_;

  /// The last batch's call without its values, and what that call depends on.
  TestCase blank_;
  std::tuple<Shape, bool, std::string> form_;
  std::unique_ptr<CallMemory> call_;
  RowBlock block_;
  std::vector<double> scratch_;
  std::vector<oracle::Estimate<double>> estimates_;
  std::vector<oracle::Estimate<long double>> long_estimates_;
  std::vector<oracle::Noise> noises_;

  int samples_ = 0;
  Record tightest_;
  /// Kept only with no budget.
  Record noisiest_;
  /// How often MPFR has been asked to confirm each kind of fault.
  std::map<Fault, int> suspicions_;
};

/// For a function of one number: narrows in on the ranges of encodings whose samples are worst.
void search_ranges(Probe& probe, Random& random);

/// For any op: starts from the rows of its families, and breeds the worst.
void search_rows(Probe& probe, Random& random);

}  // namespace lastbit::accuracy
