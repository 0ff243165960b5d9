#pragma once

#include <string>

#include "grading/prepared_call.h"

namespace lastbit::accuracy {

/// A call with few elements, simple values and plain layouts that still has a witness under `key`.
/// An error in ULP must keep half of its size, and under "worst" or "tightest" all of it. The work
/// is bounded, so the result need not be minimal. It is the call itself if that has no such
/// witness.
TestCase shrink(const TestCase& test, const SubjectUnderTest& subject, const std::string& key);

}  // namespace lastbit::accuracy
