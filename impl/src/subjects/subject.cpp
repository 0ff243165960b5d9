#include "subjects/subject.h"

#include "core/op.h"

namespace lastbit {

std::vector<Subject> subjects(std::string_view op) {
  std::vector<Subject> all;
  for (const SubjectSource& source : Registry<SubjectSource>::all()) {
    const std::vector<Subject> some = source.subjects(find_op(op).name);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace lastbit
