#include "core/operations/promote/takeover.hpp"

#include <set>

#include "core/api/condition.hpp"
#include "core/api/names.hpp"
#include "core/api/policy.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/promote/resource_template.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The cause of a wait is looked up only after this long, and only for this many objects.
constexpr Duration k_explanation_delay = 2s;
constexpr std::size_t k_max_explanations = 10;

/// How far the propagation has come, as a clause. It is empty if that cannot be read.
std::string propagation_state(View& view, const PromotedObject& object, const std::string& member) {
  const auto found = find_binding(view, template_ref(object.live), ReadMode::watch);
  if (found.is_unknown()) {
    return "";
  }
  if (!found->object) {
    return ": its template has no binding; the control plane's controllers may be down, or may "
           "skip its kind or namespace";
  }
  const auto work =
      view.get(k_control_plane, work_ref(member, read_binding(*found->object)), ReadMode::watch);
  const auto condition = work.is_present() ? find_condition(*work, k_applied_condition)
                                           : find_condition(*found->object, "Scheduled");
  if (condition && condition->status != "True") {
    return ": " + condition->message;
  }
  return work.is_present() ? ": its Work has not been applied" : ": it has no Work";
}

/// Adds a failure if a policy other than the chosen one has claimed the template.
void check_claimant(View& view, Plan& plan, const PromotedObject& object,
                    const std::string& member) {
  const auto stored = view.get(k_control_plane, object.ref(), ReadMode::watch);
  if (stored.is_unknown()) {
    plan.await(stored.unknown());
  }
  const auto claimant = stored.is_present() ? claiming_policy(*stored) : std::nullopt;
  if (claimant && object.policy && *claimant != object.policy->ref(policy_type(*object.policy))) {
    plan.failures.push_back(
        {.cluster = member,
         .object = describe(object.ref()),
         .cause = describe(*claimant) + " has claimed its template, and may place it elsewhere",
         .next = hints::why(template_ref(object.live))});
  }
}

/// Watches each kind of a selection as a whole, which then answers the reads of single objects.
void watch_selected_kinds(View& view, const PromoteRequest& request, const Promotion& promotion) {
  std::set<std::string> watched;
  for (const PromotedObject& object : promotion.objects) {
    if (!request.is_by_name() && object.type.namespaced && object.awaits_takeover() &&
        watched.insert(resource_key(object.type)).second) {
      static_cast<void>(view.list(promotion.member, {object.type, request.ns}, ReadMode::watch));
    }
  }
}

bool was_deleted(const PromotedObject& object, const Observed<Object>& live) {
  return live.is_absent() || live->uid() != object.live.uid() || live->is_terminating();
}

/// The fields that have changed on the member since the template was made, as a list for a message.
std::string edited_fields(const PromotedObject& object, const Object& live,
                          const std::string& member) {
  const auto paths =
      template_differences(Object(promoted_template(live, member)), object.resource_template);
  return paths.empty() ? "" : kubeio::first_few(paths);
}

}  // namespace

Plan check_unedited(View& view, const PromoteRequest& request, const Promotion& promotion) {
  Plan plan;
  watch_selected_kinds(view, request, promotion);
  for (const PromotedObject& object : promotion.objects) {
    if (!object.awaits_takeover()) {
      continue;
    }
    const auto live = view.get(promotion.member, object.ref(), ReadMode::watch);
    Error error{.cluster = request.cluster,
                .object = describe(object.ref()),
                .next = "run the same command again"};
    if (live.is_unknown()) {
      plan.require(live.unknown());
    } else if (was_deleted(object, live)) {
      error.cause = "it has just been deleted on the member";
    } else if (const auto fields = edited_fields(object, *live, request.cluster); !fields.empty()) {
      error.cause = "it has just been changed on the member, in " + fields;
    }
    if (!error.cause.empty()) {
      plan.failures.push_back(std::move(error));
    }
  }
  return plan;
}

Plan await_takeover(View& view, const PromoteRequest& request, Promotion& promotion) {
  Plan plan;
  const Time explains_at = view.since("waiting for the takeover") + k_explanation_delay;
  watch_selected_kinds(view, request, promotion);
  for (PromotedObject& object : promotion.objects) {
    if (!object.awaits_takeover()) {
      continue;
    }
    if (object.is_contested) {
      check_claimant(view, plan, object, request.cluster);
    }
    const auto live = view.get(promotion.member, object.ref(), ReadMode::watch);
    Error error{.cluster = request.cluster, .object = describe(object.ref())};
    if (live.is_unknown()) {
      plan.await(live.unknown());
    } else if (was_deleted(object, live)) {
      error.cause = "it was deleted on the member during the promotion, and Karmada recreates it";
      error.next = "if it is not wanted, delete its template and then the member's object";
      plan.failures.push_back(std::move(error));
    } else if (live->label(k_managed_label) == "true" &&
               cluster_of_work(live->annotation(k_work_namespace_annotation)) == request.cluster) {
      object.is_taken_over = true;
    } else if (const auto fields = edited_fields(object, *live, request.cluster); !fields.empty()) {
      error.cause =
          "it was changed on the member during the promotion, and Karmada reverts " + fields;
      error.next = "make the same change in its template: " +
                   hints::kubectl(k_control_plane.cluster, "edit", object.ref());
      plan.failures.push_back(std::move(error));
    } else {
      const bool explains = view.now() >= explains_at && plan.waits.size() < k_max_explanations;
      error.cause = "Karmada has not taken it over yet" +
                    (explains ? propagation_state(view, object, request.cluster) : "");
      error.next = hints::why(template_ref(object.live));
      plan.waits.push_back(std::move(error));
    }
  }
  return plan.waits.empty() || view.now() >= explains_at ? plan : plan.requeue_by(explains_at);
}

}  // namespace core
