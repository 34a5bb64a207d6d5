#include "commands/util/parallel.hpp"

#include <algorithm>

#include "commands/util/options.hpp"

namespace commands {

Flag parallel_flag() {
  return {.name = "parallel",
          .type = Flag::Type::integer,
          .default_value = "32",
          .help = "How many members to work on at once",
          .value_name = "COUNT"};
}

Result<std::size_t> read_parallel(const Arguments& args) {
  if (args.integer("parallel") < 1) {
    return fail_usage("--parallel must be at least 1");
  }
  return static_cast<std::size_t>(args.integer("parallel"));
}

bool is_interrupted(const core::Outcome& outcome) {
  const auto& errors = outcome.errors;
  return !errors.empty() && errors.front().kind == ErrorKind::interrupted;
}

void append_outcome(core::Outcome& total, const core::Outcome& part) {
  total.steps.insert(total.steps.end(), part.steps.begin(), part.steps.end());
  total.notes.insert(total.notes.end(), part.notes.begin(), part.notes.end());
  total.errors.insert(total.errors.end(), part.errors.begin(), part.errors.end());
}

Report report_members(const std::vector<MemberResult>& results) {
  Report report;
  kubeio::Json members = kubeio::Json::array();
  for (const auto& [name, success, outcome] : results) {
    append_outcome(report.outcome, outcome);
    members.push_back({{"name", name}, {"result", outcome.errors.empty() ? success : "failed"}});
  }
  report.fields = kubeio::Object(kubeio::Json{{"members", std::move(members)}});
  if (results.size() == 1) {
    return report;
  }
  auto& errors = report.outcome.errors;
  const bool was_interrupted =
      std::any_of(results.begin(), results.end(),
                  [](const MemberResult& result) { return is_interrupted(result.outcome); });
  // Exit codes 2 and 3 promise that nothing was changed, which other members may have made untrue.
  for (Error& error : errors) {
    if (error.kind == ErrorKind::usage ||
        (error.kind == ErrorKind::refused && (was_interrupted || !report.outcome.steps.empty()))) {
      error.kind = ErrorKind::failed;
    }
  }
  // The first error decides the exit code. Timeouts go last, because their exit code says that a
  // rerun is enough, which is untrue if another member has failed.
  const auto rank = [](const Error& error) {
    return error.kind == ErrorKind::interrupted ? 0 : error.kind == ErrorKind::unfinished ? 2 : 1;
  };
  std::stable_sort(errors.begin(), errors.end(),
                   [&](const Error& a, const Error& b) { return rank(a) < rank(b); });
  return report;
}

}  // namespace commands
