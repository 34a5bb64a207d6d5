#include "core/engine/plan/events.hpp"

#include <fmt/core.h>

#include "core/api/hash.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"

namespace core {

Step event_step(const ResourceType& type, const Object& about, const Event& event, Time now) {
  const Json body = {
      {"metadata",
       {{"namespace", about.ns().empty() ? "default" : about.ns()},
        {"name", fmt::format("{}.{:08x}", about.uid(), fnv1a(event.reason + event.message))}}},
      {"involvedObject",
       {{"apiVersion", type.api_version},
        {"kind", type.kind},
        {"namespace", about.ns()},
        {"name", about.name()},
        {"uid", about.uid()}}},
      {"type", event.warning ? "Warning" : "Normal"},
      {"reason", event.reason},
      {"message", event.message},
      {"source", {{"component", "musterctl"}}},
      {"count", 1},
      {"firstTimestamp", kubeio::format_time(now)},
      {"lastTimestamp", kubeio::format_time(now)}};
  return steps::create(k_control_plane, kinds::k_event, body, event.message);
}

}  // namespace core
