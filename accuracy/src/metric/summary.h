// What is kept of many grades. docs/results.md describes each field.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "metric/metric.h"

namespace lastbit::accuracy {

/// One output worth showing, with enough to find its input again. Numbers are hex floats.
struct Witness {
  std::string family;
  std::int64_t case_index = 0;
  /// The call's shape and options, as text.
  std::string call;
  /// The name of the output, or nothing for a fault of the whole call.
  std::string output;
  /// The output's index, and "real", "imag" or "phase" for a complex one.
  std::vector<std::int64_t> index;
  std::string part;
  /// Each input's values in the output's row: `row_length` in all, those from `row_start` listed.
  /// Where there is no row, `row_length` is 0, and only inputs that fit whole are listed.
  std::map<std::string, std::vector<std::string>> inputs;
  /// Of the output and those inputs, by name.
  std::map<std::string, DType> dtypes;
  std::int64_t row_length = 0;
  std::int64_t row_start = 0;
  std::string got;
  std::string rounded;
  std::string exact;
  double ulps = 0;
  double budget_share = 0;
  /// What an exception said.
  std::string message;
  /// Where the output is judged by its expected noise: that noise, and the error over it.
  double noise = 0;
  double over_noise = 0;
  /// For the fault of that name: the root mean square of error over noise in its call.
  double rms_over_noise = 0;

  bool operator==(const Witness&) const = default;
};

/// A named edge case, in decimal, with all of its outputs.
struct Example {
  std::string label;
  std::string input;
  std::string expected;
  std::string got;
  /// The first fault, or the name of a convention that differs, or empty.
  std::string fault;

  bool operator==(const Example&) const = default;
};

/// A complex case laid out on a grid. Its rows fall in the cells in order, equally many in each.
struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::int64_t columns = 0;
  std::int64_t rows = 0;
  /// For a map: the least and greatest x, and then y.
  std::vector<double> extent{};
  /// For a table, which has one sample in a cell: the values along either side.
  std::vector<std::string> labels{};

  /// By cell, row after row: the largest error, any fault or convention, and a table's results.
  std::vector<double> ulps{};
  std::map<std::size_t, std::string> remarks{};
  std::vector<std::string> expected{};
  std::vector<std::string> got{};

  bool operator==(const Chart&) const = default;
};

/// The bins of Summary::by_input cover magnitudes from 2^-kInputOctaves to 2^kInputOctaves.
inline constexpr int kInputOctaves = 12;

/// The upper edge of the histogram's bin for an error.
double histogram_edge(double ulps);

/// Whether a witness's key is that of some largest error. The other keys are those of first cases.
inline bool is_extreme(std::string_view key) {
  return key == "worst" || key == "tightest" || key == "noisiest";
}

struct Summary {
  std::optional<Budget> budget;
  std::int64_t calls = 0;
  /// The calls that crashed or hung, those that were then left out, and a sweep's blocks that gave
  /// no output. Listing the fault as known does not make up for them.
  std::int64_t lost_calls = 0;
  /// Real numbers graded; a complex output is two.
  std::int64_t outputs = 0;
  /// The outputs that the screen graded without MPFR.
  std::int64_t screened = 0;
  /// The outputs that have an error in ULP.
  std::int64_t measured = 0;
  std::int64_t correctly_rounded = 0;
  /// Counts of Grade::is_nonzero and Grade::is_told_from_zero.
  std::int64_t nonzero = 0;
  std::int64_t told_from_zero = 0;
  double ulp_sum = 0;
  double max_ulp = 0;
  double max_budget_share = 0;
  double max_distance = 0;
  double max_relative = 0;
  /// The least N for which `--ulps N` would allow every measured error.
  double ulps_needed = 0;
  /// As ulp_sum and histogram, of each output's Error::ulps_needed.
  double needed_sum = 0;
  std::map<double, std::int64_t> needed_histogram;
  std::map<std::string, std::int64_t> faults;
  /// Faults that a budget file lists, and that therefore do not fail.
  std::map<std::string, std::int64_t> known;
  /// The outputs at which the subject makes another choice than lastbit.
  std::map<std::string, std::int64_t> conventions;
  /// Counts by the upper edge of their bin, in ULP.
  std::map<double, std::int64_t> histogram;
  /// The largest error by the centre of an input's bin.
  std::map<double, double> by_input;
  /// "worst" has max_ulp, "tightest" has the tightness(), "noisiest" has max_over_noise if there is
  /// no budget, and each fault and convention has its first case.
  std::map<std::string, Witness> witnesses;
  std::vector<Example> examples;
  std::vector<Chart> charts;
  /// What went unchecked that the counts above cannot show, each as a clause for people.
  std::vector<std::string> omissions;
  /// Of Error::over_noise: the largest, and the sum of the squares with their number. Zeros that
  /// are right are left out, or a mask would dilute the rest.
  double max_over_noise = 0;
  double noise_squares = 0;
  std::int64_t noisy = 0;

  bool operator==(const Summary&) const = default;

  /// Of one call, before any of its outputs is graded.
  static Summary of_call(const std::optional<Budget>& budget);

  void count(Fault fault, std::int64_t number = 1) { faults[std::string(name(fault))] += number; }

  [[nodiscard]] bool has(Fault fault) const { return faults.contains(std::string(name(fault))); }

  /// `input` places the error in by_input, unless it is NaN.
  void add(const Error& error, double input);

  /// Calls nominate(key, replaces) for each witness that the output could be: one that replaces
  /// any before it, or one that is needed only if it is the first.
  template <class Nominate>
  void add(const Grade& grade, double input, Nominate nominate) {
    nonzero += grade.is_nonzero ? 1 : 0;
    told_from_zero += grade.is_told_from_zero ? 1 : 0;
    if (grade.fault) {
      count(*grade.fault);
      nominate(name(*grade.fault), false);
    }
    if (grade.convention != Convention::none) {
      ++conventions[std::string(name(grade.convention))];
      nominate(name(grade.convention), false);
    }
    if (!grade.error) return;
    if (measured == 0 || grade.error->ulps > max_ulp) nominate("worst", true);
    const double before = tightness();
    if (!budget && grade.error->over_noise > max_over_noise) nominate("noisiest", true);
    add(*grade.error, input);
    if (grade.is_nonzero || grade.error->distance > 0) {
      ++noisy;
      noise_squares += std::min(grade.error->over_noise * grade.error->over_noise, kLargestError);
    }
    if (tightness() > before) nominate("tightest", true);
  }

  /// For the summary of one call, with its witnesses. If there is no budget, and no output is over
  /// its noise, counts a fault if their root mean square is.
  void judge_as_a_whole();

  /// The key of the witness that best shows a kind of fault: the largest, if it has a size.
  [[nodiscard]] std::string key_to_show(const std::string& kind) const;
  /// What the witness under an extreme key is the largest in.
  [[nodiscard]] double size_of(std::string_view key) const;

  /// The size of the errors once cancellation is allowed for.
  [[nodiscard]] double tightness() const { return budget ? max_budget_share : ulps_needed; }

  /// Whether the later summary's witness under this key is the one to keep.
  [[nodiscard]] bool takes_witness(std::string_view key, const Summary& later) const;
  /// Whether the key is_extreme(), and the later summary has the larger such error.
  [[nodiscard]] bool is_outdone(std::string_view key, const Summary& later) const;

  [[nodiscard]] bool lost_its_process() const;

  /// Says of every witness where its call came from.
  void attribute_to(const std::string& family, std::int64_t case_index);

  /// Moves a fault's count to `known`.
  void excuse(const std::string& fault);

  /// Adds to the omissions, unless they have the reason already.
  void leave_unchecked(const std::string& reason);

  /// Associative, up to the rounding of ulp_sum. On ties the earlier witness stays.
  void merge(const Summary& later);

  [[nodiscard]] double mean_ulp() const;
  [[nodiscard]] double rms_over_noise() const;

  /// An upper bound, from the histogram, that is at most one bin too high.
  [[nodiscard]] double quantile_ulp(double share) const;
  [[nodiscard]] double quantile_needed(double share) const;
};

}  // namespace lastbit::accuracy
