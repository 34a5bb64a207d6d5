#include "commands/util/member_reports.hpp"

#include <algorithm>

namespace commands {

bool names_one_member(const Arguments& args) {
  return args.positional.size() == 1 && !args.given("selector");
}

bool run_for_each(core::Driver& driver, std::vector<core::Outcome>& outcomes,
                  const std::function<std::optional<core::Job>(std::size_t)>& job_for,
                  std::size_t parallelism) {
  std::vector<core::Job> jobs;
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (auto job = job_for(i)) {
      jobs.push_back(std::move(*job));
      chosen.push_back(i);
    }
  }
  const auto parts = driver.run(std::move(jobs), parallelism);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    append_outcome(outcomes[chosen[i]], parts[i]);
  }
  return std::none_of(parts.begin(), parts.end(), is_interrupted);
}

core::Outcome not_started_outcome() {
  return {.errors = {{.kind = ErrorKind::interrupted,
                      .cause = "interrupted before work on every member had started",
                      .next = "run the same command again to finish"}}};
}

Report combine_member_reports(const std::vector<MemberReport>& members) {
  std::vector<MemberResult> results;
  results.reserve(members.size());
  for (const MemberReport& member : members) {
    results.push_back({member.name, member.success, member.report.outcome});
  }
  Report all = report_members(results);
  kubeio::Json fields = all.fields.json();
  std::size_t index = 0;
  for (kubeio::Json& entry : fields["members"]) {
    const Report& own = members[index++].report;
    all.lines.insert(all.lines.end(), own.lines.begin(), own.lines.end());
    for (const auto& [key, value] : own.fields.json().items()) {
      if (key != "cluster") {
        entry[key] = value;
      }
    }
  }
  all.fields = kubeio::Object(std::move(fields));
  return all;
}

}  // namespace commands
