#include "tests/simulation/commands.hpp"

#include "core/operations/detach/detach.hpp"
#include "core/operations/detach/preflight.hpp"
#include "core/operations/drain/drain.hpp"
#include "core/operations/rescue/cancel_drain.hpp"

namespace simulation {

core::Outcome drain(core::Driver& driver, const Incident& incident) {
  core::DrainSummary summary;
  return driver.run(core::drain_job({.name = incident.server,
                                     .wait = incident.lasts,
                                     .deletes_volumes = incident.deletes_volumes,
                                     .allows_downtime = incident.allows_downtime},
                                    summary));
}

core::Outcome cancel_drain(core::Driver& driver, const Incident& incident) {
  core::RescueSummary summary;
  core::Outcome outcome =
      driver.run(core::cancel_drain_job({.name = incident.server, .wait = 1min}, summary));
  for (const auto& [object, entry] : summary.entries) {
    if (entry.result == core::RescueResult::left &&
        entry.found.verdict != core::RescueVerdict::replaced &&
        entry.found.verdict != core::RescueVerdict::unwanted) {
      outcome.errors.push_back({.object = object, .cause = entry.found.reason});
    }
  }
  return outcome;
}

core::Outcome detach(core::Driver& driver, const Incident& incident, const Member& member) {
  core::DetachRequest request;
  request.name = member.name;
  request.mode = member.pull ? core::SyncMode::pull : core::SyncMode::push;
  request.all_detaching = std::make_shared<std::set<std::string>>(std::set{member.name});
  request.member = core::Endpoint{member.name};
  request.keeps_workloads = incident.keeps_workloads;
  request.deletes_volumes = incident.deletes_volumes;
  request.ignore_not_found = true;
  driver.connect(core::Endpoint{member.name}, {.server = member.name});

  std::optional<core::Time> started;
  std::optional<core::DetachState> found;
  const auto preflight = [&](core::View& view) {
    started = started.value_or(view.now());
    return core::detach_preflight(view, request, *started, found);
  };
  core::Outcome outcome = driver.run(core::Job{
      member.name, {{.title = "Looking", .reconcile = preflight, .limit = request.wait}}});
  return found && outcome.errors.empty() ? driver.run(core::detach_job(*found, request.wait))
                                         : outcome;
}

}  // namespace simulation
