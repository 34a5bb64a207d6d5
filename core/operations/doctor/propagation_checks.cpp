#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/policy.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/binding/status_aggregation.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/engine/cache/query.hpp"
#include "core/operations/doctor/checks.hpp"

namespace core {
namespace {

/// Returns the types that any policy's `resourceSelectors` name, by API version and kind.
std::map<std::string, ResourceType> selected_types(ControlPlaneLister& lister) {
  std::map<std::string, ResourceType> types;
  for (const ResourceType& of_policies : {kinds::k_policy, kinds::k_cluster_policy}) {
    const auto policies =
        lister.list({of_policies}, ReadMode::sampled, of_policies.kind + " objects");
    for (const Object& policy : policies.value_or(Objects())) {
      for (const Json* selector : items_at(policy.json(), "spec.resourceSelectors")) {
        const auto type = lister.view.type_of(k_control_plane, text_at(*selector, "apiVersion"),
                                              text_at(*selector, "kind"));
        if (type.is_present() && is_propagated_type(*type)) {
          types.emplace(type->api_version + " " + type->kind, *type);
        }
      }
    }
  }
  return types;
}

void check_unbound_templates(View& view, const Snapshot& snapshot, Time settled,
                             Findings& findings) {
  std::unordered_set<std::string> seen;
  for (const Binding& binding : *snapshot.bindings) {
    seen.insert(binding.resource.uid);
  }
  ControlPlaneLister lister{view, findings};
  for (const auto& [key, type] : selected_types(lister)) {
    const auto templates =
        lister.list({.type = type, .metadata_only = true}, ReadMode::once, type.kind + " objects");
    for (const Object& listed : templates.value_or(Objects())) {
      if (seen.contains(listed.uid()) || listed.is_terminating() ||
          listed.meta().created > settled || !is_propagated_namespace(listed.ns())) {
        continue;
      }
      const Object resource({{"apiVersion", type.api_version},
                             {"kind", type.kind},
                             {"metadata", at(listed.json(), "metadata")}});
      const auto policy = policy_for(view, resource);
      // Under a Lazy policy, a template gets its binding only when the template next changes.
      if (policy.is_present() && policy->meta().created <= settled &&
          policy->text("spec.activationPreference") != "Lazy") {
        seen.insert(listed.uid());
        findings.push_back(
            {checks::k_template_not_bound, k_control_plane.cluster, describe(resource.ref(type)),
             describe(policy->ref(policy_type(*policy))) + " selects it, and it has no binding",
             hints::why(template_ref(resource))});
      }
    }
  }
}

/// Whether the binding should have all its Works by now. A binding that was scheduled after
/// `settled` is too new to tell. An eviction can delay new Works, and a divided Job gets Works only
/// for the parts that still have completions to run.
bool should_have_works(const Binding& binding, Time settled) {
  const Object& object = binding.object;
  const Time scheduled =
      kubeio::parse_time(object.text("status.lastScheduledTime")).value_or(object.meta().created);
  const bool is_applied_job =
      binding.resource.kind == "Job" && is_condition_true(object, "FullyApplied");
  return scheduled <= settled && binding.evictions.empty() && !object.meta().owners.empty() &&
         !is_applied_job;
}

void check_missing_works(const Snapshot& snapshot, const DoctorOptions& options, Time settled,
                         Findings& findings) {
  std::unordered_set<std::string> works;
  for (const Object& work : *snapshot.works) {
    works.insert(object_key(work.ns(), work.name()));
  }
  for (const Binding& binding : *snapshot.bindings) {
    for (const TargetCluster& target : binding.destinations()) {
      const Cluster* cluster = snapshot.cluster(target.name);
      const bool takes_works = cluster != nullptr && !cluster->object.is_terminating() &&
                               snapshot.has_execution_namespace(target.name);
      if (binding.object.is_terminating() || !options.covers(target.name) || !takes_works) {
        continue;
      }
      const ObjectRef work = work_ref(target.name, binding);
      std::string evidence = work_write_failure(binding, target.name);
      if (evidence.empty() && !works.contains(object_key(work.ns, work.name)) &&
          should_have_works(binding, settled)) {
        evidence = "its binding names the cluster, but it has no Work there";
      }
      if (!evidence.empty()) {
        findings.push_back({checks::k_work_not_synced, target.name,
                            describe_template(binding.resource), evidence,
                            hints::why(binding.resource)});
      }
    }
  }
}

}  // namespace

void check_propagation(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                       Findings& findings) {
  const Time settled = snapshot.now - options.stuck_after;
  if (snapshot.bindings && options.name.empty()) {
    check_unbound_templates(view, snapshot, settled, findings);
  }
  if (snapshot.bindings && snapshot.works && snapshot.namespaces) {
    check_missing_works(snapshot, options, settled, findings);
  }
}

}  // namespace core
