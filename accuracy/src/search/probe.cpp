#include "search/probe.h"

#include <algorithm>
#include <cmath>

#include "calls/describe.h"
#include "core/text.h"
#include "inputs/suite.h"
#include "search/rough_metric.h"

namespace lastbit::accuracy {
namespace {

// A screen may suspect a fault that MPFR then rejects, and each inquiry costs many batches.
constexpr int kMostInquiries = 8;

void raise_score(double& score, double value) { score = std::max(score, value); }

// Values of the shape (rows, columns), as (columns, rows).
void transpose(const std::vector<double>& from, std::size_t rows, std::vector<double>& to) {
  const std::size_t columns = from.size() / rows;
  to.resize(from.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < columns; ++i) to[i * rows + row] = from[row * columns + i];
  }
}

oracle::Array as_called(const oracle::Array& rows, const Shape& shape, bool is_transposed) {
  oracle::Array array = rows;
  array.shape = shape;
  if (const std::size_t count = oracle::element_count(shape); count < rows.real.size()) {
    // A gradient with one value for each row takes the first.
    for (std::vector<double>* part : {&array.real, &array.imag}) {
      for (std::size_t i = 0; i < part->size() / rows.shape[1]; ++i)
        (*part)[i] = (*part)[i * rows.shape[1]];
      part->resize(part->empty() ? 0 : count);
    }
    return array;
  }
  if (!is_transposed) return array;
  transpose(rows.real, rows.shape[0], array.real);
  transpose(rows.imag, rows.shape[0], array.imag);
  return array;
}

void write_array(const oracle::Array& array, std::byte* to, DType dtype) {
  if (!array.is_complex) return write_elements(array.real, to, dtype);
  const std::int64_t size = item_size(dtype);
  for (std::size_t i = 0; i < array.real.size(); ++i, to += size) {
    write_element(array.real[i], to, part_dtype(dtype));
    write_element(array.imag[i], to + size / 2, part_dtype(dtype));
  }
}

// Makes each row of the batch a row of the op, or a segment.
TestCase blank_case_for(const std::string& op, DTypes dtypes, const Batch& batch) {
  const auto rows = static_cast<std::int64_t>(batch.rows());
  const auto length = static_cast<std::int64_t>(batch.length());
  const bool has_segments = arguments(op).takes("reduce");
  if (!has_segments && !arguments(op).takes("dim"))
    return blank_case(op, dtypes, {rows}, kUnreduced);
  const Shape shape = batch.is_transposed ? Shape{length, rows} : Shape{rows, length};
  if (!has_segments) {
    return blank_case(op, dtypes, shape, {{"dim", Shape{batch.is_transposed ? 0 : -1}}});
  }
  const std::int64_t axis = batch.is_transposed ? 0 : 1;
  return blank_case(
      op, dtypes, shape, {{"reduce", batch.reduce}, {"axis", axis}},
      boundaries_input(batch.is_transposed ? oracle::Segments{{1}, {length}}
                                           : oracle::Segments{{rows, 1}, Shape(rows, length)}));
}

}  // namespace

Probe::Probe(SearchRequest request, SubjectUnderTest subject)
    : request_(std::move(request)),
      subject_(std::move(subject)),
      format_(format_of(request_.dtypes.output)),
      budget_(subject_.budget(request_.op, request_.dtypes.output)),
      block_(RowBlock::of(request_.op, request_.dtypes.output, kUnreduced)) {}

double Probe::progress() const {
  if (result_.summary.lost_its_process()) return 1;
  if (result_.outputs_tried == 0) return 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return std::max(
      elapsed.count() / request_.seconds,
      static_cast<double>(result_.outputs_tried) / static_cast<double>(request_.most_outputs));
}

const std::vector<double>& Probe::score(const Batch& batch) {
  const std::vector<CallFault> faults = call(batch);
  tightest_.scores.assign(batch.rows(), 0);
  noisiest_.scores.assign(batch.rows(), 0);
  result_.outputs_tried += call_->output(0).tensor().numel();
  for (const CallFault& fault : faults) {
    if (result_.summary.witnesses.contains(std::string(name(fault.kind)))) continue;
    const TestCase test = evidence(batch).test;
    Summary summary = Summary::of_call(budget_);
    add_call_fault(summary, fault, call_witness(test));
    keep(summary, test);
  }
  if (!has_outputs(faults)) return tightest_.scores;

  const auto [input, output] = request_.dtypes;
  if (is_complex(input) || !oracle::has_screen(request_.op)) {
    score_by_oracle(batch);
  } else if (input == DType::float64 || output == DType::float64) {
    score_by_screen(batch, long_estimates_);
  } else {
    score_by_screen(batch, estimates_);
  }
  for (Record* record : {&tightest_, &noisiest_}) {
    const double best = std::ranges::max(record->scores);
    if (best <= record->best_score || (budget_ && record == &noisiest_)) continue;
    record->best_score = best;
    record->best = evidence(batch);
  }
  // The worst batch may hold only results that cancel or underflow, which zeros would match too.
  // The verdict then needs another one.
  if (result_.summary.told_from_zero == 0 && samples_ < kMostInquiries) {
    ++samples_;
    const Evidence sample = evidence(batch);
    Summary summary = certified(sample);
    // Only these are judged as a whole, since the later batches are picked for their errors.
    summary.judge_as_a_whole();
    keep(summary, sample.test);
  }
  return (!budget_ && oracle::has_steps(request_.op) ? noisiest_ : tightest_).scores;
}

std::vector<CallFault> Probe::call(const Batch& batch) {
  const std::tuple form{batch.inputs[0].shape, batch.is_transposed, batch.reduce};
  if (!call_ || form != form_) {
    form_ = form;
    blank_ = blank_case_for(request_.op, request_.dtypes, batch);
    call_ = std::make_unique<CallMemory>(blank_);
  }
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
    const Tensor input = call_->input(i);
    write_array(as_called(batch.inputs[i], input.shape(), batch.is_transposed), input.data(),
                request_.dtypes.input);
  }
  return call_->run(subject_.runner);
}

template <class Real>
void Probe::score_by_screen(const Batch& batch, std::vector<oracle::Estimate<Real>>& estimates) {
  block_.problem.inputs = batch.inputs;
  oracle::screen(block_.problem, estimates);
  const std::size_t per_row = estimates.size() / batch.rows();
  block_.got.resize(estimates.size());
  read_elements(call_->output(0).tensor().data(), request_.dtypes.output, block_.got);
  if (batch.is_transposed) transpose(scratch_ = block_.got, per_row, block_.got);

  if (tolerance(budget_).noise > 0) oracle::expect_noise(block_.problem, estimates, noises_);

  const RoughMetric metric(format_, budget_);
  bool needs_inquiry = false;
  std::map<Fault, int> asked = suspicions_;
  for (std::size_t row = 0, i = 0; row < batch.rows(); ++row) {
    for (const std::size_t end = i + per_row; i < end; ++i) {
      const double got = block_.got[i];
      if (!estimates[i].is_known()) continue;
      if (const std::optional<Fault> fault = metric.suspicion(got, estimates[i].value)) {
        if (asked[*fault] >= kMostInquiries) continue;
        suspicions_[*fault] = asked[*fault] + 1;
        needs_inquiry = true;
      } else if (metric.is_finite(got) && metric.is_finite(estimates[i].value)) {
        const oracle::Noise noise = noises_.empty() ? oracle::Noise{1} : noises_[i];
        if (noise.overflows) continue;
        const auto error = static_cast<double>(std::fabs(got - estimates[i].value));
        raise_score(tightest_.scores[row], metric.tightness(got, estimates[i], noise.deviation));
        raise_score(noisiest_.scores[row], error / noise.deviation);
      }
    }
  }
  if (needs_inquiry) certify(evidence(batch));
}

void Probe::score_by_oracle(const Batch& batch) {
  const Evidence found = evidence(batch);
  const Grader grader(found.test);
  bool has_new_fault = false;
  grader.for_each_place([&](const Grader::Place& place) {
    const Grade result = grade(grader.value(found.output, place), grader.reference(place),
                               grader.rules(place, budget_));
    if (result.fault && suspicions_[*result.fault]++ == 0) has_new_fault = true;
    if (!result.error) return;
    const double score = budget_ ? result.error->budget_share : result.error->ulps_needed;
    raise_score(tightest_.scores[place.row], score);
    raise_score(noisiest_.scores[place.row], result.error->over_noise);
  });
  if (has_new_fault) certify(found);
}

Probe::Evidence Probe::evidence(const Batch& batch) {
  Evidence found{blank_, read_array(call_->output(0).tensor())};
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
    oracle::Array& values = found.test.inputs[i].values;
    values = as_called(batch.inputs[i], values.shape, batch.is_transposed);
  }
  return found;
}

void Probe::keep(const Summary& summary, const TestCase& test) {
  for (const auto& [key, witness] : summary.witnesses) {
    if (result_.summary.takes_witness(key, summary)) {
      result_.cases.insert_or_assign(key, test);
    }
  }
  result_.summary.merge(summary);
  for (const auto& [fault, count] : summary.faults)
    suspicions_[parse_fault(fault)] = kMostInquiries;
}

// The subject is not called again: what it returned counts, whether or not it would repeat that.
Summary Probe::certified(const Evidence& evidence) const {
  Storage output(evidence.output, request_.dtypes.output);
  return Grader(evidence.test).grade(output.tensor(), budget_);
}

SearchResult Probe::finish() {
  if (tightest_.best) certify(*tightest_.best);
  if (noisiest_.best) certify(*noisiest_.best);
  result_.summary.attribute_to("search", 0);
  return result_;
}

SearchResult search(const SearchRequest& request, const SubjectUnderTest& subject) {
  Probe probe(request, subject);
  Random random(request.seed, text("search/", request.op, '/', label(request.dtypes)));
  const bool by_ranges = is_function(request.op) && !is_complex(request.dtypes.input);
  (by_ranges ? search_ranges : search_rows)(probe, random);
  return probe.finish();
}

}  // namespace lastbit::accuracy
