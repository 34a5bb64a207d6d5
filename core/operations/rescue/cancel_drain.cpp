#include "core/operations/rescue/cancel_drain.hpp"

#include "core/controllers/cluster/taint.hpp"

namespace core {

Job cancel_drain_job(const DrainRequest& request, RescueSummary& summary) {
  Phase taking_back =
      rescue_job({request.name, {.only_drain = true}, request.wait}, summary).phases.front();
  taking_back.title = "Taking back the unfinished moves from " + request.name;
  taking_back.min_duration = 5s;
  // The uncordon comes first, since it stops a drain that is still running in another process.
  return {
      request.name,
      {drain_preflight_phase(request), cordon_phase(request.name, false), std::move(taking_back)}};
}

}  // namespace core
