#include "core/operations/doctor/doctor.hpp"

#include <algorithm>
#include <list>

#include <fmt/core.h>

#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/member_checks.hpp"
#include "core/operations/doctor/propagation_checks.hpp"
#include "core/operations/doctor/remedy_order.hpp"
#include "core/operations/doctor/template_checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_doctor_task = "doctor";
/// Inspecting a member takes a few file descriptors, and a shell often allows only 1,024.
constexpr std::size_t k_visits_at_once = 96;
/// Inspecting one member may take this many times `--member-timeout` in all.
constexpr int k_visit_allowance = 12;
/// The pause before the checks run again to confirm findings that may be transient.
constexpr Duration k_second_look = 2s;
/// The pause after the fixes, in which the controllers can react to a fix, or undo it, before the
/// checks run again.
constexpr Duration k_mend_echo = 1s;
constexpr Duration k_mend_limit = 1min;

const Error k_interruption{.kind = ErrorKind::interrupted, .cause = "interrupted"};

bool needs_confirming(const Finding& finding) {
  return finding.symptom.may_pass && finding.is_trouble();
}

/// What a finding is about. The finding's ID is left out, since one problem may turn into another
/// between two runs of the checks.
std::string subject_of(const Finding& finding) {
  return finding.cluster + " " + finding.object;
}

/// Returns false if the pause is interrupted.
bool pause_for(kubeio::Loop& loop, Duration time) {
  bool has_passed = false;
  const auto timer = loop.after(time, [&] { has_passed = true; });
  return loop.run_until([&] { return has_passed; });
}

/// Inspects one member in the background. Each member has its own `Driver`, so that its connections
/// and cached objects are freed as soon as its inspection has ended.
class Caller {
 public:
  Caller(kubeio::Loop& loop, const kubeio::Connector& connector, const Census& census,
         const DoctorOptions& options, Visit planned)
      : visit(std::move(planned)), m_driver(loop, connector, m_silence) {
    const Duration allowance = options.member_patience * k_visit_allowance;
    m_driver.start(visit.name, [&, this, allowance, limit = loop.now() + allowance](View& view) {
      Findings found = inspect_member(view, census, options, visit);
      if (view.has_unanswered() && view.now() < limit) {
        return Plan{.revisit = limit};
      }
      if (view.has_unanswered()) {
        found.push_back(unknown_finding(
            visit.name, "the member",
            {.cause = "it had not answered every request after " + time_span(allowance)},
            visit.given ? hints::with_member("doctor", visit.name,
                                             {"--member-timeout", time_span(allowance)})
                        : hints::musterctl(
                              {"doctor", visit.name, "--member-timeout", time_span(allowance)})));
      }
      findings = std::move(found);
      return Plan();
    });
  }

  Visit visit;
  std::optional<Findings> findings;  ///< Set when the inspection has ended.

 private:
  Progress m_silence;
  Driver m_driver;
};

/// Appends the findings from the members. For a dead agent or an orphan Work they replace the
/// finding from the control plane, since only the member shows which Deployment runs the agent, and
/// which volumes the Work's object owns.
void add_member_findings(const std::map<std::string, Findings>& visited, Findings& findings) {
  Findings inside;
  std::unordered_set<std::string> replaced;
  for (const auto& [name, found] : visited) {
    for (const Finding& finding : found) {
      inside.push_back(finding);
      if (finding.is(symptoms::k_dead_agent) || finding.is(symptoms::k_orphan_work)) {
        replaced.insert(finding.key());
      }
    }
  }
  std::erase_if(findings, [&](const Finding& finding) { return replaced.contains(finding.key()); });
  findings.insert(findings.end(), inside.begin(), inside.end());
}

Error unknown_member(const DoctorOptions& options) {
  return {.cluster = options.name,
          .cause = "no cluster of this name is attached, and there is no trace of one",
          .next = hints::musterctl({"get", "clusters"})};
}

}  // namespace

Examination::Examination(kubeio::Loop& loop, kubeio::Connector connector, Progress& progress,
                         DoctorOptions options)
    : m_loop(loop),
      m_connector(std::move(connector)),
      m_progress(progress),
      m_options(std::move(options)),
      m_driver(loop, m_connector, progress) {
  m_driver.connect(k_hub, m_options.hub);
}

Result<> Examination::visit_members(const Census& census, Visited& visited) {
  std::vector<std::string> names;
  for (const Cluster& cluster : census.fleet) {
    if (m_options.name.empty()) {
      names.push_back(cluster.name);
    }
  }
  if (!m_options.name.empty()) {
    names.push_back(m_options.name);
  }
  std::erase_if(names, [&](const std::string& name) { return visited.contains(name); });
  std::list<Caller> callers;
  const auto has_ended = [](const Caller& caller) { return caller.findings.has_value(); };
  for (auto next = names.begin(); next != names.end() || !callers.empty();) {
    for (; next != names.end() && callers.size() < k_visits_at_once; ++next) {
      if (auto visit = plan_visit(census, m_options, *next, visited[*next])) {
        callers.emplace_back(m_loop, m_connector, census, m_options, std::move(*visit));
      }
    }
    if (!callers.empty() &&
        !m_loop.run_until([&] { return std::any_of(callers.begin(), callers.end(), has_ended); })) {
      return fail(k_interruption);
    }
    for (Caller& caller : callers) {
      if (caller.findings) {
        visited[caller.visit.name] = std::move(*caller.findings);
      }
    }
    callers.remove_if(has_ended);
  }
  return {};
}

Result<Diagnosis> Examination::look(Visited& visited) {
  std::optional<Census> census;
  Findings findings;
  const auto stage = [&](const char* title, Decide decide, bool reread) {
    return Stage{.title = title,
                 .decide = std::move(decide),
                 .limit = m_options.hub_patience,
                 .timeout_kind = ErrorKind::failed,
                 .reread = reread};
  };
  const Outcome outcome =
      m_driver.run(Job{k_doctor_task,
                       {stage(
                            "Reading the control plane",
                            [&](View& view) { return take_census(view, m_options, census); }, true),
                        stage(
                            "Checking evictions and propagation",
                            [&](View& view) {
                              findings = census->gaps;
                              check_evictions(view, *census, m_options, findings);
                              check_templates(view, *census, m_options, findings);
                              check_propagation(view, *census, m_options, findings);
                              check_orphan_works(view, *census, findings);
                              return Plan();
                            },
                            false)}});
  if (!outcome.errors.empty()) {
    return fail(outcome.errors.front());
  }
  for (const auto check : {check_removals, check_clusters, check_scheduling, check_works,
                           check_stored_credentials, check_leftovers}) {
    check(*census, m_options, findings);
  }
  if (m_options.visits_members) {
    m_progress.stage_started(k_doctor_task, "Checking the members");
    const auto done = visit_members(*census, visited);
    m_progress.stage_ended(k_doctor_task, done.has_value());
    if (!done) {
      return fail(done.error());
    }
  } else {
    findings.push_back({symptoms::k_not_inspected, k_hub.cluster, "the members",
                        "with --control-plane-only, the members' objects are not checked, and "
                        "their credentials are not tried",
                        hints::musterctl({"doctor"})});
  }
  add_member_findings(visited, findings);

  const std::string& name = m_options.name;
  const bool is_attached = census->cluster(name) != nullptr;
  const auto is_trace = [&](const Finding& finding) {
    return finding.cluster == name && !finding.is(symptoms::k_shared_member);
  };
  m_knows_name = m_knows_name || name.empty() || is_attached ||
                 std::any_of(findings.begin(), findings.end(), is_trace);
  if (!m_knows_name) {
    return fail(unknown_member(m_options));
  }
  const bool is_misled = std::any_of(findings.begin(), findings.end(), [](const Finding& finding) {
    return finding.is(symptoms::k_other_server) && finding.object == k_given_way;
  });
  return Diagnosis{.findings = std::move(findings),
                   .given_member = is_misled ? "" : census->given_member,
                   .clusters = name.empty() ? census->fleet.size() : (is_attached ? 1U : 0U),
                   .works = census->works ? census->works->size() : 0,
                   .bindings = census->bindings ? census->bindings->size() : 0};
}

Result<Diagnosis> Examination::diagnose() {
  Visited visited;
  auto diagnosis = look(visited);
  std::unordered_set<std::string> doubted;
  for (const Finding& finding : diagnosis ? diagnosis->findings : Findings()) {
    if (needs_confirming(finding)) {
      doubted.insert(subject_of(finding));
    }
  }
  if (!doubted.empty()) {
    if (!pause_for(m_loop, k_second_look)) {
      return fail(k_interruption);
    }
    std::erase_if(visited, [](const auto& entry) {
      return std::any_of(entry.second.begin(), entry.second.end(), needs_confirming);
    });
    diagnosis = look(visited);
  }
  if (diagnosis) {
    // Drop unconfirmed findings, and the duplicates that arise when two checks share a failed read.
    std::unordered_set<std::string> said;
    std::erase_if(diagnosis->findings, [&](const Finding& finding) {
      return (needs_confirming(finding) && !doubted.contains(subject_of(finding))) ||
             !said.insert(finding.key() + finding.evidence).second;
    });
    order_findings(diagnosis->findings);
  }
  return diagnosis;
}

Outcome Examination::mend(const Findings& findings) {
  Outcome total;
  std::unordered_set<std::string> done;
  // Fixes run one at a time, so that a rescue has finished before any scheduling is triggered.
  for (const Finding& finding : findings) {
    if (!finding.fix || !done.insert(finding.fix->title).second) {
      continue;
    }
    const Outcome outcome = m_driver.run(Job{k_doctor_task,
                                             {{.title = finding.fix->title,
                                               .decide = finding.fix->decide,
                                               .limit = k_mend_limit,
                                               .reread = true}}});
    total.steps.insert(total.steps.end(), outcome.steps.begin(), outcome.steps.end());
    total.notes.insert(total.notes.end(), outcome.notes.begin(), outcome.notes.end());
    total.errors.insert(total.errors.end(), outcome.errors.begin(), outcome.errors.end());
    if (!outcome.errors.empty() && outcome.errors.front().kind == ErrorKind::interrupted) {
      total.errors = outcome.errors;
      return total;
    }
  }
  if (!total.steps.empty() && !pause_for(m_loop, k_mend_echo)) {
    total.errors = {k_interruption};
  }
  return total;
}

}  // namespace core
