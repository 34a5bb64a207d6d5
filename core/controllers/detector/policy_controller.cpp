#include "core/controllers/detector/policy_controller.hpp"

#include "core/api/policy.hpp"
#include "core/controllers/detector/admission.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/controllers/detector/template_controller.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/interpreter.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// How often discovery is repeated for custom resources, to notice a CRD that was recreated with
/// another plural or scope.
constexpr Duration k_custom_discovery = 10s;

/// Starts a template controller for each type that the policy selects and the control plane serves.
Plan start_template_controllers(View& view, const Object& policy) {
  Plan plan;
  for (const Json* selector : items_at(policy.json(), "spec.resourceSelectors")) {
    const auto type =
        view.type_of(k_control_plane, text_at(*selector, "apiVersion"), text_at(*selector, "kind"));
    if (type.is_unknown()) {
      plan.await(type.unknown());
    } else if (type.is_present() && is_propagated_type(*type)) {
      plan.controllers.push_back(template_controller(*type));
      if (!is_built_in(type->api_version)) {
        static_cast<void>(view.discovery(k_control_plane, k_custom_discovery));
      }
    }
  }
  return plan;
}

/// Removes the finalizer of a terminating policy once the template controllers have removed all of
/// its claims.
Plan finalize_policy(View& view, const Object& policy) {
  Plan plan = start_template_controllers(view, policy);
  const ResourceType& type = policy_type(policy);
  bool has_claims = false;
  for (const Controller& controller : plan.controllers) {
    const auto claimed =
        view.lookup(k_control_plane, controller.query, k_by_claimant, describe(policy.ref(type)));
    if (claimed.is_unknown()) {
      plan.await(claimed.unknown());
      if (is_unserved(claimed.unknown())) {  // The kind's CRD may have been deleted.
        rediscover(view, k_control_plane);
      }
    }
    has_claims |= claimed.is_present() && !claimed->empty();
  }
  if (!has_claims && plan.waits.empty() && policy.has_finalizer(policy_finalizer(policy))) {
    plan.steps.push_back(steps::remove_finalizers(k_control_plane, type, policy,
                                                  {policy_finalizer(policy)},
                                                  "no template is claimed by the policy any more"));
  }
  return plan;
}

}  // namespace

Plan reconcile_policy(View& view, const ObjectRef& ref) {
  const auto policy = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!policy.is_present()) {
    return policy.is_unknown() ? Plan::awaiting(policy.unknown()) : Plan();
  }
  if (policy->is_terminating()) {
    return finalize_policy(view, *policy);
  }
  const auto warning = [&](const char* reason, const std::string& message) {
    return Plan{.events = {event_step(ref.type, *policy, {reason, message, true}, view.now())}};
  };
  if (const auto problems = validate_policy(*policy); !problems.empty()) {
    return warning("InvalidPolicy", "the policy is not applied until these errors are fixed: " +
                                        kubeio::join(problems, "; "));
  }
  Plan plan = start_template_controllers(view, *policy);
  if (const std::string why = why_unsupported(*policy); !why.empty()) {
    return plan.merge(
        warning(k_unsupported, "every template that the policy selects is left as it is: " + why));
  }
  return plan.merge(patch_if_changed(ref.type, *policy, with_policy_defaults(*policy).json(),
                                     "the policy needs its permanent ID, finalizer and defaults"));
}

}  // namespace core
