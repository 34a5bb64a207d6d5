#include "core/operations/promote/preflight.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/policy.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/cluster_proxy.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/served_type.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/promote/autoscaling.hpp"
#include "core/operations/promote/conflicts.hpp"
#include "core/operations/promote/exclusions.hpp"
#include "core/operations/promote/policies.hpp"
#include "core/operations/promote/resource_template.hpp"
#include "core/operations/promote/selection.hpp"
#include "core/operations/promote/warnings.hpp"

namespace core {
namespace {

using Role = PromotedObject::Role;

/// The proxy of a member that has just joined refuses every user, until Karmada has propagated the
/// impersonator's role.
constexpr Duration k_impersonation_lag = 20s;

std::string identity_of(const TypedObject& found) {
  return resource_key(found.type) + " " + object_key(found.object.ns(), found.object.name());
}

/// Builds the `Promotion` of a survey.
class PromotionPlanner {
 public:
  explicit PromotionPlanner(Survey& survey)
      : m_survey(survey), m_request(survey.request), m_promotion(survey.promotion) {}

  void plan() {
    m_excluded = resolve_excluded(m_survey);
    for (const TypedObject& found : select_on_member(m_survey, m_excluded)) {
      add(found, Role::selected);
    }
    // Dependencies are appended while the loop runs.
    for (std::size_t next = 0; next < m_promotion.objects.size();) {
      add_dependencies_of(PromotedObject(m_promotion.objects[next++]));
    }
    add_enclosing_namespace();
    add_promotion_warnings(m_survey);
    const auto& objects = m_promotion.objects;
    if (!m_request.only_prints && std::any_of(objects.begin(), objects.end(),
                                              std::mem_fn(&PromotedObject::awaits_takeover))) {
      check_schedulable(m_survey);
    }
  }

 private:
  [[nodiscard]] bool is_named(Role role) const {
    return role == Role::selected && m_request.is_by_name();
  }

  /// An object that the user has named is refused, and any other is left out.
  void skip(SkippedObject skipped, Role role) {
    if (role == Role::enclosing_namespace) {
      m_survey.refuse(
          skipped.ref,
          "the control plane lacks this Namespace, and it cannot be promoted: " + skipped.reason,
          "create the Namespace on the control plane");
    } else if (is_named(role)) {
      m_survey.refuse(skipped.ref, "it cannot be promoted: " + skipped.reason);
    } else {
      skipped.is_routine = skipped.is_routine && role == Role::selected;
      m_promotion.skipped.push_back(std::move(skipped));
    }
  }

  /// Whether the control plane serves the object's kind. If it does not, the object is refused.
  bool check_served(const PromotedObject& object) {
    const ResourceType& type = object.type;
    const auto served = m_survey.view.type_of(k_control_plane, type.api_version, type.kind);
    if (served.is_absent()) {
      m_survey.refuse(
          object.ref(),
          fmt::format("the control plane does not serve {} in {}", type.kind, type.api_version),
          is_built_in(type.api_version)
              ? Hint("name a version that both serve, as KIND.VERSION.GROUP")
              : "promote its CRD first: " + hints::musterctl({"promote", "crd", crd_ref(type).name,
                                                              "-C", m_request.cluster}));
    }
    return m_survey.known(served).has_value();
  }

  std::optional<Object> read_stored(const PromotedObject& object) {
    if (!m_request.is_by_name() && m_listed_types.insert(resource_key(object.type)).second) {
      // The reads of single templates are then answered from this one watch.
      static_cast<void>(
          m_survey.view.list(k_control_plane, {object.type, object.live.ns()}, ReadMode::watch));
    }
    return m_survey.get(k_control_plane, object.ref());
  }

  /// Adds an object that has Karmada's label, if a Work of this control plane manages it.
  void add_managed(PromotedObject object) {
    const ObjectRef ref{kinds::k_work, execution_namespace(m_request.cluster),
                        object.live.annotation(k_work_name_annotation)};
    const bool names_work =
        object.live.annotation(k_work_namespace_annotation) == ref.ns && !ref.name.empty();
    const auto work = names_work ? m_survey.get(k_control_plane, ref) : std::nullopt;
    if (!work || work->is_terminating()) {
      skip({object.ref(), work ? "its Work is being deleted"
                               : fmt::format("it has the label {} and no Work here, so another "
                                             "control plane may manage it",
                                             k_managed_label)},
           object.role);
      return;
    }
    object.was_managed = object.is_taken_over = true;
    if (m_survey.known(
            m_survey.view.type_of(k_control_plane, object.type.api_version, object.type.kind))) {
      object.stored = read_stored(object);
    }
    if (object.stored) {
      object.resource_template = Object(promoted_template(*object.stored, m_request.cluster));
      const auto claimant = claiming_policy(*object.stored);
      object.policy = claimant ? m_survey.get(k_control_plane, *claimant) : std::nullopt;
    }
    m_promoted.insert(identity_of({object.type, object.live}));
    m_promotion.objects.push_back(std::move(object));
  }

  void add(const TypedObject& found, Role role, bool may_follow_parent = false) {
    if (!m_seen.insert(identity_of(found)).second) {
      return;
    }
    PromotedObject object{.type = found.type, .live = found.object, .role = role};
    if (is_excluded(m_excluded, found.type, found.object.name())) {
      skip({object.ref(), "--exclude names it"}, role);
      return;
    }
    // A controller may copy Karmada's label to the objects that it makes.
    const bool is_labelled = object.live.label(k_managed_label) == "true" &&
                             object.live.meta().owners.empty() && object.type.kind != "Endpoints";
    if (is_labelled) {
      add_managed(std::move(object));
      return;
    }
    if (auto exclusion = find_exclusion(m_survey, object.type, object.live, is_named(role))) {
      skip(std::move(*exclusion), role);
      return;
    }
    if (!check_served(object)) {
      return;
    }
    object.resource_template = Object(promoted_template(object.live, m_request.cluster));
    object.stored = read_stored(object);
    retain_autoscaled_replicas(m_survey, object);
    if (check_stored_template(m_survey, object)) {
      choose_policy(m_survey, object, may_follow_parent);
      check_conflict_resolution(m_survey, object);
      check_side_effects(m_survey, object);
    }
    m_promoted.insert(identity_of(found));
    m_promotion.objects.push_back(std::move(object));
  }

  /// With `propagateDeps`, Karmada sends every template that a workload needs to the member, also
  /// one that was not made from the member's object.
  void refuse_foreign_templates(const PromotedObject& parent, const Dependency& dependency) {
    for (const TypedObject& stored : resolve_dependency(m_survey, k_control_plane, dependency)) {
      if (m_promoted.contains(identity_of(stored))) {
        continue;
      }
      const auto live = m_survey.get(m_promotion.member, stored.object.ref(stored.type));
      if (!live || live->annotation(k_template_uid_annotation) != stored.object.uid()) {
        m_survey.refuse(parent.ref(),
                        fmt::format("it depends on {}, and Karmada would send the control plane's "
                                    "own template of that name to the member",
                                    describe_manifest(stored.object)),
                        "promote it with a policy that has no propagateDeps, and promote its other "
                        "dependencies by name");
      }
    }
  }

  void add_dependencies_of(const PromotedObject& parent) {
    const bool promotes = m_request.with_dependencies && parent.role == Role::selected;
    const bool propagates = parent.type.namespaced && parent.policy &&
                            kubeio::flag_at(parent.policy->json(), "spec.propagateDeps");
    if (!promotes && (!propagates || parent.was_managed)) {
      return;
    }
    for (const Dependency& dependency : m_survey.known(dependencies_of(m_survey.view, parent.live))
                                            .value_or(std::vector<Dependency>())) {
      const auto found = promotes ? resolve_dependency(m_survey, m_promotion.member, dependency)
                                  : std::vector<TypedObject>();
      for (const TypedObject& one : found) {
        if (one.type.namespaced && one.object.ns() != m_request.ns) {
          skip({one.object.ref(one.type), "it is a dependency in another namespace"},
               Role::dependency);
        } else {
          add(one, Role::dependency, propagates && one.type.namespaced);
        }
      }
      if (promotes && found.empty() && !dependency.name.empty()) {
        m_survey.warn(parent.ref(),
                      fmt::format("it refers to {} {}, which the member does not have",
                                  dependency.kind, dependency.name));
      }
      if (propagates && !parent.was_managed) {
        refuse_foreign_templates(parent, dependency);
      }
    }
  }

  void add_enclosing_namespace() {
    auto& objects = m_promotion.objects;
    if (std::none_of(objects.begin(), objects.end(),
                     [](const PromotedObject& object) { return object.type.namespaced; })) {
      return;
    }
    const ObjectRef ref{kinds::k_namespace, "", m_request.ns};
    const auto read = m_survey.view.get(k_control_plane, ref, ReadMode::once);
    const auto stored = m_survey.known(read);
    if (stored && stored->is_terminating()) {
      m_survey.refuse(ref, "it is being deleted on the control plane",
                      "run the same command again once it is gone");
      return;
    }
    // An earlier run may have created the Namespace, and not yet its policy.
    if (read.is_absent() ||
        (stored && stored->annotation(k_promoted_from_annotation) == m_request.cluster &&
         !is_auto_propagated(*stored))) {
      if (const auto live = m_survey.get(m_promotion.member, ref)) {
        add({ref.type, *live}, Role::enclosing_namespace);
      }
    }
    std::stable_partition(objects.begin(), objects.end(), [](const PromotedObject& object) {
      return object.type == kinds::k_namespace;
    });
  }

  Survey& m_survey;
  const PromoteRequest& m_request;
  Promotion& m_promotion;
  std::vector<ObjectRef> m_excluded;
  std::set<std::string> m_seen;
  std::set<std::string> m_promoted;
  std::set<std::string> m_listed_types;
};

Error nothing_selected_error(const PromoteRequest& request, const Promotion& promotion) {
  std::string cause = "nothing that was selected can be promoted";
  if (promotion.skipped.empty()) {
    cause = "no object on the member matches";
  } else if (promotion.skipped.size() == 1) {
    cause += ": " + promotion.skipped.front().reason;
  }
  return {.cluster = request.cluster,
          .cause = std::move(cause),
          .next = "check the kinds, the selector, and the namespace in -n"};
}

void check_write_permissions(View& view, Plan& plan, const Promotion& promotion) {
  std::vector<kubeio::Access> wanted;
  for (const PromotedObject& object : promotion.objects) {
    if (!object.was_managed && !object.stored) {
      wanted.push_back({"create", {object.type, object.live.ns()}});
    }
  }
  for (const Object& policy : promotion.policies) {
    wanted.push_back({"create", {policy_type(policy), policy.ns()}});
  }
  if (!wanted.empty()) {
    check_permissions(view, plan, k_control_plane, wanted);
  }
}

}  // namespace

std::optional<Endpoint> connect_for_promotion(View& view, Plan& plan,
                                              const PromoteRequest& request) {
  const auto cluster = named_cluster(view, plan, request.cluster);
  if (!cluster) {
    return std::nullopt;
  }
  const Endpoint given{request.cluster, "given"};
  if (request.member) {
    view.connect(given, *request.member);
  }
  const auto member = verified_endpoint(
      view, *cluster,
      request.member ? Required<Endpoint>(given)
                     : proxied_or_stored_endpoint(view, request.control_plane, *cluster));
  if (member.is_present()) {
    return *member;
  }
  Unknown unknown = member.unknown();
  if (!request.member && unknown.error.cluster == request.cluster &&
      unknown.error.kind != ErrorKind::refused) {
    unknown.error.next = "to reach the member directly, pass --cluster-kubeconfig";
  }
  if (!request.member && unknown.error.cause.find("cannot impersonate") != std::string::npos) {
    const Time limit = view.since("the proxy may not impersonate") + k_impersonation_lag;
    if (view.now() < limit) {
      plan.await(unknown).requeue_by(limit);
      return std::nullopt;
    }
  }
  plan.require(unknown);
  return std::nullopt;
}

Plan plan_promotion(View& view, const PromoteRequest& request, Promotion& promotion) {
  Plan plan;
  static_cast<void>(view.discovery(k_control_plane));  // Requested while the member is verified.
  const auto member = connect_for_promotion(view, plan, request);
  const auto cluster = member ? named_cluster(view, plan, request.cluster) : std::nullopt;
  if (!member || !cluster) {
    return plan;
  }
  const auto apis = view.discovery(*member);
  if (apis.is_unknown()) {
    return plan.require(apis.unknown());
  }
  if (request.kinds.empty() && !is_propagated_namespace(request.ns)) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = request.cluster,
                          .cause = "Karmada does not propagate the namespace " + request.ns});
  }
  Survey survey{view, request, *cluster, **apis, {.member = *member}};
  PromotionPlanner(survey).plan();
  if (!survey.reads.is_settled() || view.has_pending_reads()) {
    return survey.reads;
  }
  plan.failures = survey.refusals;
  if (plan.failures.empty() && survey.promotion.objects.empty()) {
    plan.failures.push_back(nothing_selected_error(request, survey.promotion));
  }
  if (plan.failures.empty() && !request.only_prints) {
    check_write_permissions(view, plan, survey.promotion);
  }
  if (plan.failures.empty() && !view.has_pending_reads()) {
    promotion = std::move(survey.promotion);
    plan.notes = promotion.warnings;
  }
  return plan;
}

}  // namespace core
