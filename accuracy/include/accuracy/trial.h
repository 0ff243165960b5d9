#pragma once

#include <optional>
#include <vector>

#include "accuracy/grader.h"
#include "accuracy/runner.h"
#include "accuracy/scenario.h"

namespace lastbit::accuracy {

/// A subject, and what it is held to.
struct Entrant {
  Runner runner;
  std::optional<Budget> budget;
};

/// A scenario and its references, computed once for any number of subjects. Each gets a poisoned
/// output, and inputs of its own.
class Trial {
 public:
  explicit Trial(const Scenario& scenario, std::optional<Chart> chart = {});

  struct Attempt {
    Storage output;
    std::vector<Mishap> mishaps;

    [[nodiscard]] bool has_output() const;
  };

  [[nodiscard]] Attempt attempt(const Runner& runner) const;
  [[nodiscard]] Summary run(const Entrant& entrant);
  [[nodiscard]] const Grader& grader() const { return grader_; }

 private:
  Summary grade(Storage& output, const std::optional<Budget>& budget);

  std::string op_;
  Options options_;
  std::string label_;
  std::optional<Chart> chart_;
  Grader grader_;
  Storage blank_;
  std::vector<Storage> inputs_;
  std::optional<std::pair<Storage, Summary>> last_;
};

}  // namespace lastbit::accuracy
