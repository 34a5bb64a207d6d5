#include "core/operations/attach/invite_name.hpp"

#include <algorithm>
#include <utility>

#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/agent_access.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool has_labelling_rule(const Object& agents_role, const std::string& name) {
  const auto rules = items_at(agents_role.json(), "rules");
  return std::any_of(rules.begin(), rules.end(),
                     [wanted = labelling_rule(name)](const Json* rule) { return *rule == wanted; });
}

/// Refuses a name that has no Cluster, if a former member has left something that the new agent
/// would receive, or roles that its certificate still has.
void check_former_member(View& view, Plan& plan, const InviteState& state, bool has_role) {
  const CredentialRefs refs(state.name(), state.cluster_options.ns);
  const auto works = view.list(
      k_control_plane,
      {.type = kinds::k_work, .ns = execution_namespace(state.name()), .metadata_only = true},
      ReadMode::once);
  const auto token = view.get(k_control_plane, refs.stored, ReadMode::once);
  const auto impersonator = view.get(k_control_plane, refs.stored_impersonator, ReadMode::once);
  const auto lease = view.get(k_control_plane, state.lease(), ReadMode::once);
  if (const Unknown* unknown = first_unknown(works, token, impersonator, lease)) {
    plan.require(*unknown);
    return;
  }
  // An invited agent stores its tokens just before it creates the Cluster, and its Lease after.
  const bool has_traces = state.recorded
                              ? lease.is_present()
                              : has_role || token.is_present() || impersonator.is_present();
  if (has_traces || !works->empty()) {
    plan.failures.push_back(state.refusal(
        "no Cluster has this name, but the roles, tokens or Works of another member of this name "
        "are on the control plane",
        "choose another name, or remove them: " +
            hints::detach_without_member(state.name(), SyncMode::pull)));
  }
}

/// Checks the Cluster that has the name, and takes from it the settings that the user left out and
/// that karmada-agent would otherwise fail to start with.
void check_attached_member(Plan& plan, InviteState& state, const Cluster& cluster) {
  const std::string& name = state.name();
  if (cluster.mode == SyncMode::push) {
    plan.failures.push_back(
        state.refusal("it is a push member, and its invitation could read that member's token",
                      "choose another name; or, to change its mode, first run: " +
                          hints::detach_without_member(name, cluster.mode, {"--keep-workloads"})));
  } else if (cluster.object.is_terminating()) {
    plan.failures.push_back(
        state.refusal("its Cluster is being deleted",
                      "finish that first: " + hints::detach_without_member(name, cluster.mode)));
  } else if (!state.recorded && !state.renews) {
    plan.failures.push_back(state.refusal(
        "it is a pull member that was not invited, and an invitation would let its holder act as "
        "that member",
        "choose another name; or, if the manifests are for that same cluster, add --renew"));
  }
  ClusterRegisterOptions& options = state.cluster_options;
  const std::string& proxy_url = cluster.object.text("spec.proxyURL");
  const auto& secret = cluster.secret ? cluster.secret : cluster.impersonator_secret;
  options.ns = state.changes.cluster_namespace.value_or(secret ? secret->ns : options.ns);
  // Only the agent stores these Secrets, so the Cluster must not come to refer to further ones.
  options.reports_credentials = cluster.secret.has_value();
  options.reports_impersonator = cluster.impersonator_secret.has_value();
  options.api_endpoint = state.changes.api_endpoint.value_or(cluster.api_endpoint);
  options.proxy_url = state.changes.proxy_url.value_or(proxy_url);
  options.tls_server_name = cluster.object.annotation(k_tls_server_name_annotation);
  state.identity.member_id = cluster.id;
  state.identity.cluster = cluster;
}

/// The fields that `after` changes, and that karmada-agent may have a flag for. An agent without
/// the flag for the provider, region or zones accepts any value, so these may be set once.
std::vector<std::string> contradicted_fields(const Json& before, const Json& after) {
  std::vector<std::string> fields;
  for (const auto& [field, may_be_set] : {std::pair{"spec.apiEndpoint", false},
                                          {"spec.proxyURL", false},
                                          {"spec.secretRef", true},
                                          {"spec.impersonatorSecretRef", true},
                                          {"spec.provider", true},
                                          {"spec.region", true},
                                          {"spec.zones", true}}) {
    if (at(before, field) != at(after, field) && !(may_be_set && at(before, field).is_null())) {
      fields.emplace_back(field);
    }
  }
  return fields;
}

}  // namespace

bool check_invited_name(View& view, Plan& plan, InviteState& state) {
  const auto id = cluster_id(view, k_control_plane);
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, ReadMode::once);
  const auto seen = view.get(k_control_plane, agent_role(state.name()).ref(), ReadMode::once);
  if (const Unknown* unknown = first_unknown(clusters, id, seen)) {
    plan.require(explain_control_plane_failure(*unknown));
    return false;
  }
  state.identity.attachment = {*id, state.name()};
  state.recorded = seen.is_present() ? read_invitation(*seen) : std::nullopt;
  check_agent_name(plan, state.name());
  const auto own = std::find_if(clusters->begin(), clusters->end(),
                                [&](const Object& one) { return one.name() == state.name(); });
  if (own != clusters->end()) {
    check_attached_member(plan, state, read_cluster(*own));
    // This run labels the Cluster itself, so an agent that has no Job gets none, nor its rule.
    if (!seen.is_present() || !has_labelling_rule(*seen, state.name())) {
      state.kubectl_image.clear();
    }
  } else {
    check_former_member(view, plan, state, seen.is_present());
  }
  check_stored_secrets(view, plan, state.cluster_options, *clusters);
  check_agent_access(view, plan, state.cluster_options,
                     {{"create", {kinds::k_csr}}, {"list", {kinds::k_csr}}});
  if (state.cluster_options.proxy_url.find('@') != std::string::npos) {
    plan.failures.push_back(
        kubeio::usage_error("the member's proxy has a password, which would be in the agent's "
                            "Deployment, and so in git",
                            "give --proxy-server-address a URL without one"));
  }
  return plan.is_settled();
}

void check_cluster_changes(View& view, Plan& plan, const InviteState& state) {
  Plan update = ensure_cluster(view, state.cluster_options, state.identity);
  const Json& before = state.identity.cluster->object.json();
  Json after = before;
  for (const Step& step : std::exchange(update.steps, {})) {
    after.merge_patch(step.write.body.json());
  }
  plan.merge(std::move(update));
  const auto fields = contradicted_fields(before, after);
  if (fields.empty()) {
    return;
  }
  const std::string risk = "with a change to its Cluster's " + kubeio::join(fields, ", ") +
                           ", Karmada's agent cannot restart until it has the new manifests";
  if (state.updates_cluster) {
    plan.notes.push_back(
        {Note::Kind::warning, state.name(), "", risk, "apply them on the member now"});
  } else {
    plan.failures.push_back(state.refusal(
        risk, "add --update-cluster when the manifests can be applied on the member at once"));
  }
}

Json labelling_rule(const std::string& name) {
  const PolicyRule patching{kinds::k_cluster.group(), {"clusters"}, {"patch"}, {name}};
  return at(role("", "", {patching}).json(), "rules").front();
}

}  // namespace core
