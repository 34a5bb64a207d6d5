#include "commands/util/drain_together.hpp"

#include <algorithm>

#include "commands/util/drain_report.hpp"
#include "commands/util/member_reports.hpp"
#include "core/api/kinds.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/operations/rescue/cancel_drain.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

/// The members of one command, and what has become of each so far.
class JointDrain {
 public:
  JointDrain(core::Driver& driver, const core::DrainRequest& options,
             const std::set<std::string>& names)
      : m_driver(driver), m_outcomes(names.size()), m_fails_alone(names.size()) {
    for (const std::string& name : names) {
      m_requests.push_back(options);
      m_requests.back().name = name;
    }
  }

  Report drain() {
    std::vector<core::DrainSummary> summaries(m_requests.size());
    if (prepare(true)) {
      move(summaries);
    }
    return report("drained", [&](std::size_t i) {
      return report_drain(m_requests[i], summaries[i], m_outcomes[i]);
    });
  }

  Report cancel() {
    std::vector<core::RescueSummary> summaries(m_requests.size());
    const auto find = [&](std::size_t i) {
      return core::find_moves_phase(m_requests[i], summaries[i]);
    };
    if (prepare(false) && run_for_all("the unfinished moves could not be read for ", find)) {
      take_back(summaries);
    }
    return report("cancelled", [&](std::size_t i) {
      return report_cancelled_drain(m_requests[i], summaries[i], m_outcomes[i]);
    });
  }

 private:
  using PhaseFor = std::function<core::Phase(std::size_t)>;

  [[nodiscard]] bool is_active(std::size_t i) const { return m_outcomes[i].errors.empty(); }

  bool run(const PhaseFor& phase_for) {
    return run_for_each(m_driver, m_outcomes, [&](std::size_t i) {
      return is_active(i) ? std::optional(core::Job{m_requests[i].name, {phase_for(i)}})
                          : std::nullopt;
    });
  }

  /// Runs a phase that has to succeed for every member. Otherwise the
  /// scheduler could move workloads between the members, so the others stop too.
  bool run_for_all(const std::string& failure, const PhaseFor& phase_for) {
    const bool is_complete = run(phase_for);
    std::vector<std::string> failed;
    bool are_timeouts = true;
    for (std::size_t i = 0; i < m_requests.size(); ++i) {
      if (!is_active(i) && !m_fails_alone[i]) {
        failed.push_back(m_requests[i].name);
        are_timeouts = are_timeouts && m_outcomes[i].errors.front().kind == ErrorKind::unfinished;
      }
    }
    if (is_complete && failed.empty()) {
      return true;
    }
    Error stop{.kind = ErrorKind::interrupted,
               .cause = "interrupted before any workload was moved",
               .next = "run the same command again to finish"};
    if (is_complete) {
      stop = {.kind = are_timeouts ? ErrorKind::unfinished : ErrorKind::failed,
              .cause = "no workload was moved, because " + failure + kubeio::first_few(failed),
              .next = "see the error for " + kubeio::first_few(failed) +
                      ", and then run the command again"};
    }
    for (std::size_t i = 0; i < m_requests.size(); ++i) {
      if (is_active(i)) {
        stop.cluster = m_requests[i].name;
        m_outcomes[i].errors.push_back(stop);
      }
    }
    return false;
  }

  /// The preflight checks. A member that is being detached fails them alone, because nothing can
  /// be scheduled to that member. A name that has no Cluster stops a drain: the name may be a
  /// misspelling, and the member that was meant would become a destination.
  core::Phase preflight(std::size_t i, bool cancels) {
    core::Phase phase = core::drain_preflight_phase(m_requests[i]);
    phase.reconcile = [this, i, cancels, check = phase.reconcile](core::View& view) {
      const auto cluster =
          view.get(core::k_control_plane, {core::kinds::k_cluster, "", m_requests[i].name},
                   core::ReadMode::once);
      m_fails_alone[i] =
          cluster.is_present() ? cluster->is_terminating() : cancels && cluster.is_absent();
      return check(view);
    };
    return phase;
  }

  /// Checks and cordons, or uncordons, the members. Returns whether the command goes on.
  bool prepare(bool cordoned) {
    const auto check = [&](std::size_t i) { return preflight(i, !cordoned); };
    if (!run_for_all("the checks have failed for ", check)) {
      return false;
    }
    std::vector<std::string> names;
    for (std::size_t i = 0; i < m_requests.size(); ++i) {
      if (is_active(i)) {
        names.push_back(m_requests[i].name);
      }
    }
    for (core::DrainRequest& request : m_requests) {
      request.together = names.size() > 1 ? names : std::vector<std::string>();
    }
    const auto cordon = [&](std::size_t i) {
      return core::cordon_phase(m_requests[i].name, cordoned);
    };
    return !names.empty() &&
           run_for_all(cordoned ? "cordoning has failed for " : "uncordoning has failed for ",
                       cordon);
  }

  /// A replacement that is kept when one member's moves have been undone may be deleted once the
  /// others' have. A member that has reported such a copy is therefore checked again at the end.
  void take_back(std::vector<core::RescueSummary>& summaries) {
    const auto phase = [&](std::size_t i) {
      return core::take_back_phase(m_requests[i], summaries[i]);
    };
    const auto is_kept = [](const core::Note& note) { return note.kind == core::Note::Kind::kept; };
    if (run(phase)) {
      run_for_each(m_driver, m_outcomes, [&](std::size_t i) {
        const bool has_kept = is_active(i) && std::erase_if(m_outcomes[i].notes, is_kept) > 0;
        return has_kept ? std::optional(core::Job{m_requests[i].name, {phase(i)}}) : std::nullopt;
      });
    }
  }

  void move(std::vector<core::DrainSummary>& summaries) {
    std::vector<core::DrainedMember> members;
    std::vector<std::size_t> active;
    for (std::size_t i = 0; i < m_requests.size(); ++i) {
      if (is_active(i)) {
        members.push_back({m_requests[i], &summaries[i]});
        active.push_back(i);
      }
    }
    const std::string name = kubeio::first_few(members.front().request.members());
    core::Outcome outcome = m_driver.run(core::Job{name, {core::start_moves_phase(members)}});
    std::vector<std::size_t> unfinished = active;
    if (outcome.errors.empty()) {
      append_outcome(outcome, m_driver.run(core::Job{name, {core::await_moves_phase(members)}}));
      std::erase_if(unfinished, [&](std::size_t i) { return !core::is_moving(summaries[i]); });
    }
    const std::vector<Error> errors = std::exchange(outcome.errors, {});
    append_outcome(m_outcomes[active.front()], outcome);
    if (errors.empty()) {
      return;
    }
    unfinished = unfinished.empty() ? active : unfinished;
    for (const std::size_t i : active) {
      const bool is_unfinished = std::count(unfinished.begin(), unfinished.end(), i) > 0;
      add_own_errors(i, errors, is_unfinished);
    }
  }

  /// Gives a member its share of the errors that ended the moves of all members.
  void add_own_errors(std::size_t i, const std::vector<Error>& errors, bool is_unfinished) {
    const core::DrainRequest& request = m_requests[i];
    auto& own = m_outcomes[i].errors;
    for (const Error& error : errors) {
      if (error.cluster == request.name || (is_unfinished && !request.drains(error.cluster))) {
        own.push_back(error);
        own.back().cluster = error.cluster.empty() ? request.name : error.cluster;
      }
    }
    if (own.empty() && is_unfinished) {
      own.push_back({.kind = errors.front().kind,
                     .cluster = request.name,
                     .cause = "its drain has stopped with that of " + errors.front().cluster,
                     .next = "run the same command again"});
    }
  }

  Report report(const char* success, const std::function<Report(std::size_t)>& report_of) const {
    std::vector<MemberReport> members;
    for (std::size_t i = 0; i < m_requests.size(); ++i) {
      const core::DrainRequest& request = m_requests[i];
      Report own = report_of(i);
      const bool has_result_line = own.outcome.errors.empty() && !request.dry_run;
      for (std::size_t line = 0; line + (has_result_line ? 1 : 0) < own.lines.size(); ++line) {
        own.lines[line].insert(0, request.name + ": ");
      }
      members.push_back({request.name, success, std::move(own)});
    }
    return combine_member_reports(members);
  }

  core::Driver& m_driver;
  std::vector<core::DrainRequest> m_requests;
  std::vector<core::Outcome> m_outcomes;
  std::vector<bool> m_fails_alone;  ///< The others go on without the member. See `preflight`.
};

}  // namespace

Report drain_together(core::Driver& driver, const core::DrainRequest& options,
                      const std::set<std::string>& names) {
  return JointDrain(driver, options, names).drain();
}

Report cancel_drains_together(core::Driver& driver, const core::DrainRequest& options,
                              const std::set<std::string>& names) {
  return JointDrain(driver, options, names).cancel();
}

}  // namespace commands
