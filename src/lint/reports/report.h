#pragma once

#include <memory>
#include <ostream>

#include "lint/result.h"

namespace jobgate {

// Writes results as they come. Users' text is escaped as each format needs.
class Report {
 public:
  virtual ~Report() = default;
  virtual void Add(const Result& result) = 0;
  virtual void Finish(const Tally& tally) = 0;
};

// Each borrows `out`.
std::unique_ptr<Report> MakeTextReport(std::ostream& out, bool colour);
std::unique_ptr<Report> MakeJsonReport(std::ostream& out);
std::unique_ptr<Report> MakeSarifReport(std::ostream& out);
std::unique_ptr<Report> MakeJunitReport(std::ostream& out);
std::unique_ptr<Report> MakeGithubReport(std::ostream& out);
std::unique_ptr<Report> MakeGitlabReport(std::ostream& out);

}  // namespace jobgate
