#include "core/operations/rescue/cancel_drain.hpp"

#include "core/controllers/cluster/taint.hpp"

namespace core {

Job cancel_drain_job(const DrainRequest& request, RescueLedger& ledger) {
  Stage taking_back =
      rescue_job({request.name, {.only_drain = true}, request.wait}, ledger).stages.front();
  taking_back.title = "Taking back the unfinished moves from " + request.name;
  taking_back.least = 5s;
  // The uncordon comes first, since it stops a drain that is still running in another process.
  return {request.name,
          {check_drain_stage(request), cordon_stage(request.name, false), std::move(taking_back)}};
}

}  // namespace core
