#include "core/operations/rescue/cancel_drain.hpp"

#include "core/controllers/cluster/taint.hpp"

namespace core {

Phase take_back_phase(const DrainRequest& request, RescueSummary& summary) {
  const RescueOptions options{.only_drain = true, .cancelled_together = request.together};
  Phase taking_back = rescue_job({request.name, options, request.wait}, summary).phases.front();
  taking_back.title = "Taking back the unfinished moves from " + request.name;
  taking_back.min_duration = 5s;
  return taking_back;
}

Phase find_moves_phase(const DrainRequest& request, RescueSummary& summary) {
  Phase finding = take_back_phase(request, summary);
  finding.title = "Finding the unfinished moves from " + request.name;
  finding.reconcile = [take_back = finding.reconcile](View& view) {
    static_cast<void>(take_back(view));
    return Plan();
  };
  return finding;
}

Job cancel_drain_job(const DrainRequest& request, RescueSummary& summary) {
  // The uncordon comes first, since it stops a drain that is still running in another process.
  return {request.name,
          {drain_preflight_phase(request), cordon_phase(request.name, false),
           take_back_phase(request, summary)}};
}

}  // namespace core
