#include "core/controllers/binding/delete_work.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/engine/plan/events.hpp"
#include "core/helper/object_edit.hpp"
#include "core/works/desired_work.hpp"

namespace core {

Plan delete_work(View& view, const Object& work, const Binding* binding,
                 const removal::Verdict& verdict, const Guards& guards) {
  const auto cluster = watch_cluster(view, cluster_of_work(work.ns()));
  if (cluster.is_pending()) {
    return Plan::awaiting(cluster.unknown());
  }
  Plan plan = Plan::of(removal::delete_work(verdict, work));
  const Event event{
      "WorkDeleted",
      fmt::format("Deleted {} ({}) for {}: {}", describe(work.ref(kinds::k_work)), work.uid(),
                  describe_template(template_of_work(work)), verdict.why())};
  const bool lasts = binding != nullptr && !binding->object.is_terminating();
  if (guards.emits_deletion_events && !lasts && cluster.is_present()) {
    plan.events.push_back(event_step(kinds::k_cluster, (*cluster)->object, event, view.now()));
  } else if (guards.emits_deletion_events && binding != nullptr) {
    plan.events.push_back(binding_event(view, *binding, event));
  }
  return plan;
}

}  // namespace core
