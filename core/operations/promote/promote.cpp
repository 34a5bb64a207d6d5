#include "core/operations/promote/promote.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "core/api/kinds.hpp"
#include "core/api/policy.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/json_edit.hpp"
#include "core/operations/promote/policies.hpp"
#include "core/operations/promote/preflight.hpp"
#include "core/operations/promote/resource_template.hpp"
#include "core/operations/promote/takeover.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr Duration k_promotion_phase_limit = 2min;
/// Karmada's detector watches policies and templates separately, and nothing shows that it has
/// seen a new policy. It gets this long before a template that another policy selects too.
constexpr Duration k_detector_lag = 2s;

/// The templates and policies that are written together.
struct PromotionBatch {
  std::vector<PromotedObject> templates;
  Objects policies;
  bool is_contested = false;
  std::set<std::string> accepted;  ///< The templates that have passed the server-side dry run.
};

/// Adds a failure unless the control plane holds, or would hold, the template unchanged.
bool check_unchanged(Plan& plan, const PromotedObject& object, const Object& stored,
                     const char* cause) {
  const auto paths = template_differences(object.resource_template, stored);
  if (!paths.empty()) {
    plan.failures.push_back({.cluster = k_control_plane.cluster,
                             .object = describe(object.ref()),
                             .cause = cause + kubeio::first_few(paths)});
  }
  return paths.empty();
}

Step create_template_step(const PromotedObject& object, const std::string& member) {
  return steps::create(k_control_plane, object.type, object.resource_template.json(),
                       "it is promoted from " + member);
}

bool binds_new_role(const PromotionBatch& batch, const PromotedObject& object) {
  const ObjectRef role{kinds::k_role, object.live.ns(), object.live.text("roleRef.name")};
  return object.type == kinds::k_role_binding &&
         std::any_of(batch.templates.begin(), batch.templates.end(),
                     [&](const PromotedObject& other) { return other.ref() == role; });
}

/// The control plane's admission may change a template, and an older API server drops the fields
/// that it does not know. Either change could restart the member's Pods.
Plan try_templates(View& view, PromotionBatch& batch, const std::string& member) {
  Plan plan;
  for (const PromotedObject& object : batch.templates) {
    // Unless the user may bind every role, the dry run of a RoleBinding fails without its Role.
    if (batch.accepted.contains(describe(object.ref())) || binds_new_role(batch, object)) {
      continue;
    }
    const auto last = view.last_write_result(k_control_plane, object.ref());
    const auto stored = view.get(k_control_plane, object.ref(), ReadMode::once);
    const auto tried = last && last->result ? *last->result : std::nullopt;
    if (stored.is_unknown()) {
      plan.require(stored.unknown());
    } else if (!tried && stored.is_absent()) {
      plan.steps.push_back(steps::server_dry_run(create_template_step(object, member)));
    } else if (check_unchanged(plan, object, tried ? *tried : *stored,
                               "the control plane would not store the template as the member has "
                               "the object, but change ")) {
      batch.accepted.insert(describe(object.ref()));
    }
  }
  return plan;
}

Plan create_templates(View& view, const PromotionBatch& batch, const std::string& member) {
  Plan plan;
  for (const PromotedObject& object : batch.templates) {
    const auto stored = view.get(k_control_plane, object.ref(), ReadMode::once);
    if (stored.is_unknown()) {
      plan.require(stored.unknown());
    } else if (stored.is_absent()) {
      plan.steps.push_back(create_template_step(object, member));
    } else if (stored->annotation(k_promoted_from_annotation) != member) {
      plan.failures.push_back({.cluster = k_control_plane.cluster,
                               .object = describe(object.ref()),
                               .cause = "someone else has just created a template of this name"});
    } else {
      check_unchanged(plan, object, *stored, "the template differs from the member's object in ");
    }
  }
  return plan;
}

Plan write_policies(View& view, const PromotionBatch& batch, const std::string& member) {
  Plan plan;
  const std::string reason = "it keeps the promoted objects on " + member;
  for (const Object& policy : batch.policies) {
    const ResourceType& type = policy_type(policy);
    const auto stored = view.get(k_control_plane, policy.ref(type), ReadMode::once);
    if (stored.is_unknown()) {
      plan.require(stored.unknown());
    } else if (stored.is_absent()) {
      plan.steps.push_back(steps::create(k_control_plane, type, policy.json(), reason));
    } else if (const auto extended = extended_policy(*stored, policy, member); !extended) {
      plan.failures.push_back(extended.error());
    } else if (*extended != stored->json()) {
      Json changes;
      copy_at(changes, *extended, "spec", "resourceSelectors");
      plan.steps.push_back(steps::patch(k_control_plane, type, *stored, changes, reason));
    }
  }
  return plan;
}

Plan await_detector(View& view) {
  const Time until = view.since("the policy exists") + k_detector_lag;
  return view.now() >= until
             ? Plan()
             : Plan::waiting({.cluster = k_control_plane.cluster,
                              .cause = "its controllers may not have seen the new policy yet"})
                   .requeue_by(until);
}

/// The phases for the Namespaces, or for every other object.
void add_batch_phases(std::vector<Phase>& phases, const PromoteRequest& request,
                      const Promotion& promotion, bool of_namespaces) {
  const auto batch = std::make_shared<PromotionBatch>();
  for (const PromotedObject& object : promotion.objects) {
    if ((object.type == kinds::k_namespace) == of_namespaces && !object.was_managed &&
        !object.stored) {
      batch->templates.push_back(object);
      batch->is_contested |= object.is_contested;
    }
  }
  for (const Object& policy : promotion.policies) {
    const Json& first = at(policy.json(), "spec.resourceSelectors").front();
    if ((text_at(first, "kind") == kinds::k_namespace.kind) == of_namespaces) {
      batch->policies.push_back(policy);
    }
  }
  const auto add = [&](std::string title, bool is_needed, auto reconcile) {
    if (is_needed) {
      phases.push_back({.title = std::move(title),
                        .reconcile = [batch, reconcile, member = request.cluster](
                                         View& view) { return reconcile(view, *batch, member); },
                        .limit = k_promotion_phase_limit});
    }
  };
  const std::string templates =
      kubeio::counted(batch->templates.size(), of_namespaces ? "Namespace" : "resource template");
  const std::string policies =
      of_namespaces ? "Writing the Namespace's policy" : "Writing the propagation policy";
  add("Checking " + templates, !batch->templates.empty(), try_templates);
  add(policies, batch->is_contested, write_policies);
  add("Letting Karmada see the policy", batch->is_contested && !request.dry_run,
      [](View& view, const PromotionBatch&, const std::string&) { return await_detector(view); });
  if (!of_namespaces && !request.dry_run &&
      !(batch->templates.empty() && batch->policies.empty())) {
    phases.push_back(
        {.title = "Checking that the objects are unchanged on " + request.cluster,
         .reconcile = [request,
                       &promotion](View& view) { return check_unedited(view, request, promotion); },
         .limit = k_promotion_phase_limit,
         .timeout_kind = ErrorKind::failed,
         .reread = true});
  }
  add("Creating " + templates, !batch->templates.empty(), create_templates);
  add(policies, !batch->is_contested && !batch->policies.empty(), write_policies);
}

std::vector<Phase> writing_phases(const PromoteRequest& request, Promotion& promotion) {
  std::vector<Phase> phases;
  add_batch_phases(phases, request, promotion, true);
  add_batch_phases(phases, request, promotion, false);
  if (!request.dry_run && request.wait > 0s) {
    phases.push_back(
        {.title = "Waiting for Karmada to take over on " + request.cluster,
         .reconcile = [request,
                       &promotion](View& view) { return await_takeover(view, request, promotion); },
         .limit = request.wait});
  }
  return phases;
}

/// A stored policy without what the control plane has added to its metadata.
Json policy_manifest(const Object& policy) {
  Json json = pick(policy.json(), {"apiVersion", "kind", "spec"});
  json["metadata"] = pick(at(policy.json(), "metadata"), {"namespace", "name"});
  json["metadata"]["annotations"][k_promoted_from_annotation] =
      policy.annotation(k_promoted_from_annotation);
  return json;
}

}  // namespace

Job promote_job(const PromoteRequest& request, Promotion& promotion) {
  const auto preflight = [request, &promotion](View& view) {
    Plan plan = plan_promotion(view, request, promotion);
    if (!request.only_prints) {
      plan.next_phases = writing_phases(request, promotion);
    }
    return plan;
  };
  return {request.cluster,
          {{.title = "Reading the objects on " + request.cluster,
            .reconcile = preflight,
            .limit = k_promotion_phase_limit,
            .timeout_kind = ErrorKind::failed}}};
}

std::vector<Json> promotion_manifests(const Promotion& promotion) {
  std::vector<Json> manifests;
  std::map<std::string, Object> policies;
  const std::string& member = promotion.member.cluster;
  for (const PromotedObject& object : promotion.objects) {
    if (!object.is_printed(member)) {
      continue;
    }
    manifests.push_back(object.resource_template.json());
    if (object.policy && object.policy->annotation(k_promoted_from_annotation) == member) {
      policies.emplace(object_key(object.policy->ns(), object.policy->name()), *object.policy);
    }
  }
  for (const Object& wanted : promotion.policies) {
    Object& policy =
        policies.try_emplace(object_key(wanted.ns(), wanted.name()), wanted).first->second;
    policy = Object(extended_policy(policy, wanted, member).value_or(wanted.json()));
  }
  for (const auto& [key, policy] : policies) {
    manifests.push_back(policy_manifest(policy));
  }
  return manifests;
}

}  // namespace core
