#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "core/operations/why/explain.hpp"

namespace core {
namespace {

constexpr std::size_t k_max_events_shown = 20;

/// Whether an Event is not worth showing. Karmada emits an Event for every success, and only the
/// four reasons below mean that an object has moved.
bool is_routine(const std::string& reason) {
  return reason.ends_with("Succeed") && reason != "EvictWorkloadFromClusterSucceed" &&
         reason != "ScheduleBindingSucceed" && reason != "DescheduleBindingSucceed" &&
         reason != "PreemptPolicySucceed";
}

Objects events_about(View& view, const std::string& kind, const std::string& ns,
                     const std::string& name, Explanation& explanation) {
  // A field selector cannot express a name with these characters, so names are compared below too.
  const bool is_plain = !name.empty() && name.find_first_of(",=!\\") == std::string::npos;
  Objects events =
      list_for_explanation(view,
                           {.type = kinds::k_event,
                            .ns = ns.empty() ? "default" : ns,
                            .field_selector = "involvedObject.kind=" + kind +
                                              (is_plain ? ",involvedObject.name=" + name : "")},
                           ReadMode::once, explanation);
  std::erase_if(events, [&](const Object& event) {
    return !name.empty() && event.text("involvedObject.name") != name;
  });
  return events;
}

/// Whether an Event on a Cluster is about this object. Once the binding is gone, musterctl's
/// controllers put the Event for a deletion on the Cluster, and name the object in the message.
bool is_about(const Object& event, const Explanation& explanation, const ObjectRef& binding) {
  const std::string& message = event.text("message");
  const std::string& cluster = event.text("involvedObject.name");
  const auto names = [&](const ObjectRef& work) {
    return message.find(describe(work) + " ") != std::string::npos ||
           message.find(describe(work) + ":") != std::string::npos;
  };
  return names(work_ref(cluster, explanation.template_ref(), binding.name)) ||
         names(fallback_work_ref(cluster, explanation.template_ref())) ||
         message.starts_with(fmt::format("Withdrew {}:", describe(explanation.ref)));
}

}  // namespace

bool explain_events(View& view, const ObjectRef& binding, Explanation& explanation) {
  const ObjectRef& ref = explanation.ref;
  Objects events = events_about(view, binding.type.kind, ref.ns, binding.name, explanation);
  for (const Object& event : events_about(view, ref.type.kind, ref.ns, ref.name, explanation)) {
    if (ResourceType{event.text("involvedObject.apiVersion")}.group() == ref.type.group()) {
      events.push_back(event);
    }
  }
  for (const Object& event : events_about(view, kinds::k_cluster.kind, "", "", explanation)) {
    if (is_about(event, explanation, binding)) {
      events.push_back(event);
    }
  }
  // Timestamps have a resolution of one second, so ties are broken by resourceVersion.
  const auto order = [](const Object& event) {
    const std::string& version = event.meta().resource_version;
    return std::tuple(
        kubeio::parse_time(event.text("lastTimestamp")).value_or(event.meta().created),
        version.size(), version);
  };
  std::sort(events.begin(), events.end(),
            [&](const Object& a, const Object& b) { return order(a) > order(b); });
  // Karmada emits the same Event for the template and for its binding, so duplicates are dropped.
  std::set<std::string> seen;
  for (const Object& event : events) {
    EventSummary summary{std::get<Time>(order(event)), event.text("reason"), event.text("message")};
    if (explanation.history.size() < k_max_events_shown && !is_routine(summary.reason) &&
        seen.insert(summary.reason + summary.message).second) {
      explanation.history.insert(explanation.history.begin(), std::move(summary));
    }
  }
  return !events.empty();
}

}  // namespace core
