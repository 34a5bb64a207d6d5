#include "core/operations/doctor/doctor.hpp"

#include <algorithm>
#include <list>

#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/member_checks.hpp"

namespace core {
namespace {

/// Inspecting a member takes a few file descriptors, and a shell often allows only 1,024.
constexpr std::size_t k_max_concurrent_inspections = 96;
/// Inspecting one member may take this many times `--member-timeout` in all.
constexpr int k_inspection_timeout_factor = 12;
/// The pause before the checks run again to confirm findings that may be transient.
constexpr Duration k_recheck_delay = 2s;
/// The pause after the fixes, in which the controllers can react to a fix, or undo it, before the
/// checks run again.
constexpr Duration k_pause_after_fixes = 1s;
constexpr Duration k_fix_timeout = 1min;

bool needs_confirming(const Finding& finding) {
  return finding.check.may_be_transient && finding.is_problem();
}

/// What a finding is about. The finding's ID is left out, since one problem may turn into another
/// between two runs of the checks.
std::string subject_of(const Finding& finding) {
  return finding.cluster + " " + finding.object;
}

Finding timeout_finding(const MemberToInspect& member, Duration timeout) {
  const std::string span = time_span(timeout);
  return unknown_finding(
      member.name, "the member", {.cause = "it had not answered every request after " + span},
      member.given ? hints::with_member("doctor", member.name, {"--member-timeout", span})
                   : hints::musterctl({"doctor", member.name, "--member-timeout", span}));
}

/// Inspects one member in the background. Each member has its own `Driver`, so that its connections
/// and cached objects are freed as soon as its inspection has ended. The inspection is not a `Job`,
/// because a phase neither reconciles once more at its timeout nor fails while a read is pending.
class InspectionTask {
 public:
  InspectionTask(kubeio::Loop& loop, const kubeio::Connector& connector, const Snapshot& snapshot,
                 const DoctorOptions& options, MemberToInspect member, MemberReport& report)
      : m_member(std::move(member)), m_driver(loop, connector, m_no_progress) {
    const Duration timeout = options.member_timeout * k_inspection_timeout_factor;
    m_driver.start(m_member.name, [&, this, timeout, limit = loop.now() + timeout](View& view) {
      MemberReport found = inspect_member(view, snapshot, options, m_member);
      if (view.has_pending_reads()) {
        if (view.now() < limit) {
          return Plan{.requeue_at = limit};
        }
        found.findings.push_back(timeout_finding(m_member, timeout));
      }
      report = std::move(found);
      m_has_findings = true;
      return Plan();
    });
  }

  [[nodiscard]] bool has_failed() const {
    return !m_has_findings && m_driver.internal_errors() > 0;
  }
  [[nodiscard]] bool has_ended() const { return m_has_findings || has_failed(); }
  /// The internal error of an inspection that has failed.
  [[nodiscard]] Error error() const { return m_driver.waits().at(0); }

 private:
  MemberToInspect m_member;
  bool m_has_findings = false;
  Progress m_no_progress;
  Driver m_driver;
};

/// Appends the findings from the members. For a dead agent or an orphan Work they replace the
/// finding from the control plane, since only the member shows which Deployment runs the agent, and
/// which volumes the Work's object owns.
void add_member_findings(const std::map<std::string, MemberReport>& inspected, Findings& findings) {
  Findings inside;
  std::unordered_set<std::string> replaced;
  for (const auto& [name, found] : inspected) {
    for (const Finding& finding : found.findings) {
      inside.push_back(finding);
      if (finding.is(checks::k_dead_agent) || finding.is(checks::k_orphan_work)) {
        replaced.insert(finding.key());
      }
    }
  }
  std::erase_if(findings, [&](const Finding& finding) { return replaced.contains(finding.key()); });
  findings.insert(findings.end(), inside.begin(), inside.end());
}

}  // namespace

Doctor::Doctor(kubeio::Loop& loop, Driver& driver, kubeio::Connector connector, Progress& progress,
               DoctorOptions options)
    : m_loop(loop),
      m_connector(std::move(connector)),
      m_progress(progress),
      m_options(std::move(options)),
      m_driver(driver) {
  m_driver.connect(k_control_plane, m_options.control_plane);
}

Result<> Doctor::inspect_members(const Snapshot& snapshot, ReportsByMember& inspected) {
  std::vector<std::string> names;
  if (m_options.name.empty()) {
    for (const Cluster& cluster : snapshot.fleet) {
      names.push_back(cluster.name);
    }
  } else {
    names.push_back(m_options.name);
  }
  std::erase_if(names, [&](const std::string& name) { return inspected.contains(name); });
  std::list<InspectionTask> tasks;
  const auto has_ended = [](const InspectionTask& task) { return task.has_ended(); };
  for (auto next = names.begin(); next != names.end() || !tasks.empty();) {
    for (; next != names.end() && tasks.size() < k_max_concurrent_inspections; ++next) {
      MemberReport& report = inspected[*next];
      if (auto member = prepare_inspection(snapshot, m_options, *next, report.findings)) {
        tasks.emplace_back(m_loop, m_connector, snapshot, m_options, std::move(*member), report);
      }
    }
    if (!tasks.empty() &&
        !m_loop.run_until([&] { return std::any_of(tasks.begin(), tasks.end(), has_ended); })) {
      return fail(kubeio::interrupted_error());
    }
    for (const InspectionTask& task : tasks) {
      if (task.has_failed()) {
        return fail(task.error());
      }
    }
    tasks.remove_if(has_ended);
  }
  return {};
}

Result<Diagnosis> Doctor::run_checks(ReportsByMember& inspected) {
  std::optional<Snapshot> snapshot;
  Findings findings;
  const auto read = [&](View& view) { return take_snapshot(view, m_options, snapshot); };
  const auto check_with_view = [&](View& view) {
    findings = snapshot->gaps;
    check_evictions(view, *snapshot, m_options, findings);
    check_templates(view, *snapshot, m_options, findings);
    check_propagation(view, *snapshot, m_options, findings);
    check_orphan_works(view, *snapshot, findings);
    check_invitations(view, *snapshot, m_options, findings);
    return Plan();
  };
  Job job{k_doctor_task,
          {{.title = "Reading the control plane", .reconcile = read, .reread = true},
           {.title = "Checking evictions and propagation", .reconcile = check_with_view}}};
  for (Phase& phase : job.phases) {
    phase.limit = m_options.control_plane_timeout;
    phase.timeout_kind = ErrorKind::failed;
  }
  const Outcome outcome = m_driver.run(std::move(job));
  if (!outcome.errors.empty()) {
    return fail(outcome.errors.front());
  }
  for (const auto check : {check_removals, check_clusters, check_scheduling, check_works,
                           check_guard_holds, check_leftovers}) {
    check(*snapshot, m_options, findings);
  }
  Expiries expiries;
  check_stored_credentials(*snapshot, m_options, findings, expiries);
  if (m_options.inspects_members) {
    m_progress.phase_started(k_doctor_task, "Checking the members");
    const auto done = inspect_members(*snapshot, inspected);
    m_progress.phase_ended(k_doctor_task, done.has_value());
    if (!done) {
      return fail(done.error());
    }
  } else {
    findings.push_back({checks::k_not_inspected, k_control_plane.cluster, "the members",
                        "with --control-plane-only, the members' objects are not checked, and "
                        "their credentials are not tried",
                        hints::musterctl({"doctor"})});
  }
  add_member_findings(inspected, findings);
  for (const auto& [member, report] : inspected) {
    expiries.insert(expiries.end(), report.expiries.begin(), report.expiries.end());
  }

  const std::string& name = m_options.name;
  const bool is_attached = snapshot->cluster(name) != nullptr;
  const auto is_trace = [&](const Finding& finding) {
    return finding.cluster == name && !finding.is(checks::k_shared_member);
  };
  m_knows_name = m_knows_name || name.empty() || is_attached ||
                 std::any_of(findings.begin(), findings.end(), is_trace);
  if (!m_knows_name) {
    return fail({.cluster = name,
                 .cause = "no cluster of this name is attached, and there is no trace of one",
                 .next = hints::musterctl({"get", "clusters"})});
  }
  const bool is_wrong_kubeconfig =
      std::any_of(findings.begin(), findings.end(), [](const Finding& finding) {
        return finding.is(checks::k_wrong_cluster_id) && finding.object == k_member_kubeconfig_flag;
      });
  return Diagnosis{.findings = std::move(findings),
                   .expiries = std::move(expiries),
                   .given_member = is_wrong_kubeconfig ? "" : snapshot->given_member,
                   .clusters = name.empty() ? snapshot->fleet.size() : (is_attached ? 1U : 0U),
                   .works = snapshot->works ? snapshot->works->size() : 0,
                   .bindings = snapshot->bindings ? snapshot->bindings->size() : 0};
}

Result<Diagnosis> Doctor::diagnose() {
  ReportsByMember inspected;
  auto diagnosis = run_checks(inspected);
  std::unordered_set<std::string> unconfirmed;
  for (const Finding& finding : diagnosis ? diagnosis->findings : Findings()) {
    if (needs_confirming(finding)) {
      unconfirmed.insert(subject_of(finding));
    }
  }
  if (!unconfirmed.empty()) {
    if (!m_loop.sleep(k_recheck_delay)) {
      return fail(kubeio::interrupted_error());
    }
    std::erase_if(inspected, [](const auto& entry) {
      const Findings& findings = entry.second.findings;
      return std::any_of(findings.begin(), findings.end(), needs_confirming);
    });
    diagnosis = run_checks(inspected);
  }
  if (diagnosis) {
    // Drop unconfirmed findings, and the duplicates that arise when two checks share a failed read.
    std::unordered_set<std::string> seen;
    std::erase_if(diagnosis->findings, [&](const Finding& finding) {
      const bool is_new = needs_confirming(finding) && !unconfirmed.contains(subject_of(finding));
      return is_new || !seen.insert(finding.key() + finding.evidence).second;
    });
    order_findings(diagnosis->findings);
  }
  return diagnosis;
}

Outcome Doctor::apply_fixes(const Findings& findings) {
  Outcome total;
  std::unordered_set<std::string> done;
  // Fixes run one at a time, so that a rescue has finished before any scheduling is triggered.
  for (const Finding& finding : findings) {
    if (!finding.fix || !done.insert(finding.fix->title).second) {
      continue;
    }
    const Outcome outcome = m_driver.run(Job{k_doctor_task,
                                             {{.title = finding.fix->title,
                                               .reconcile = finding.fix->reconcile,
                                               .limit = k_fix_timeout,
                                               .reread = true}}});
    total.steps.insert(total.steps.end(), outcome.steps.begin(), outcome.steps.end());
    total.notes.insert(total.notes.end(), outcome.notes.begin(), outcome.notes.end());
    total.errors.insert(total.errors.end(), outcome.errors.begin(), outcome.errors.end());
    if (!outcome.errors.empty() && outcome.errors.front().kind == ErrorKind::interrupted) {
      total.errors = outcome.errors;
      return total;
    }
  }
  if (!total.steps.empty() && !m_loop.sleep(k_pause_after_fixes)) {
    total.errors = {kubeio::interrupted_error()};
  }
  return total;
}

}  // namespace core
