#include "core/operations/detach/attribution.hpp"

#include <optional>
#include <set>

#include "core/membership/credentials.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "kubeio/pki/jwt.hpp"

namespace core {
namespace {

/// What an agent's attachments annotation and kubeconfig show about which control plane it works
/// for.
struct AgentEvidence {
  std::optional<Attribution> attribution;  ///< Empty if the evidence is inconclusive.
  std::string server;
};

/// The known connections to this control plane: the user's, and the one in `cluster-info`, which
/// `register` gives to agents.
std::vector<Connection> control_plane_connections(View& view, const DetachState& state) {
  std::vector<Connection> connections = {state.control_plane};
  const auto info = view.get(k_control_plane, {kinds::k_config_map, "kube-public", "cluster-info"},
                             ReadMode::once);
  if (info.is_present()) {
    if (const auto published = kubeio::parse_stored_kubeconfig(info->text("data.kubeconfig"))) {
      connections.push_back(published->connection);
    }
  }
  return connections;
}

AgentEvidence read_evidence(View& view, Plan& plan, const DetachState& state, const Agent& agent) {
  const ObjectRef ref = agent.secret_ref();
  const auto seen =
      ref.name.empty() ? Absent() : view.get(*state.reachable_member, ref, ReadMode::once);
  if (seen.is_unknown()) {
    plan.require(seen.unknown());
  }
  const Object secret = seen.is_present() ? *seen : Object();
  for (const Object* marked : {&agent.deployment, &secret}) {
    if (!recorded_attachments(*marked).empty()) {
      return {serves(*marked, state.attachment) ? Attribution::ours
                                                : Attribution::other_attachment};
    }
  }
  if (state.agent_credentials == ref) {
    return {Attribution::ours};
  }
  const auto stored = agent.connection_in(seen);
  if (!stored) {
    return {};
  }
  bool can_compare = false;
  bool shares_ca = false;
  bool has_same_address = false;
  for (const Connection& known : control_plane_connections(view, state)) {
    can_compare = can_compare || (!known.ca.empty() && !stored->ca.empty());
    shares_ca = shares_ca || trust_same_ca(known, *stored);
    has_same_address = has_same_address || known.server == stored->server;
  }
  if (can_compare && !shares_ca) {
    return {Attribution::unproven};
  }
  // A matching CA is not proof, since control planes may share a CA. The address must match.
  return {has_same_address ? std::optional(Attribution::ours) : std::nullopt, stored->server};
}

/// The UID of the ServiceAccount that the Secret's token was issued for, or empty if the token has
/// no such claim.
std::string account_uid_in(const Object& secret) {
  const auto claims = kubeio::jwt_claims(kubeio::Sensitive(secret.secret_data("token")));
  const char* key = "kubernetes.io/serviceaccount/service-account.uid";
  return claims && claims->contains(key) ? text_at((*claims)[key], "") : "";
}

}  // namespace

std::vector<Attribution> attribute_agents(View& view, Plan& plan, const DetachState& state,
                                          const std::vector<Agent>& agents) {
  std::vector<AgentEvidence> all;
  std::set<std::string> addresses;
  bool has_proven_agent = false;
  for (const Agent& agent : agents) {
    const AgentEvidence& evidence = all.emplace_back(read_evidence(view, plan, state, agent));
    has_proven_agent = has_proven_agent || evidence.attribution == Attribution::ours;
    if (!evidence.attribution) {
      addresses.insert(evidence.server);
    }
  }
  // If a pull member has a Cluster, one of the member's agents must belong to this control plane.
  const bool has_cluster = state.cluster && state.cluster->mode == SyncMode::pull;
  const bool is_only_choice = !has_proven_agent && addresses.size() == 1;
  std::vector<Attribution> attributions;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool has_only_label =
        all[i].server.empty() && creator_of(agents[i].deployment) == Creator::musterctl;
    const bool is_presumed_ours = has_cluster && (is_only_choice || has_only_label);
    attributions.push_back(
        all[i].attribution.value_or(is_presumed_ours ? Attribution::ours : Attribution::unproven));
  }
  return attributions;
}

bool uses_named_accounts(View& view, Plan& plan, const DetachState& state) {
  const CredentialRefs refs(state.name, state.cluster_namespace);
  const auto& cluster = state.cluster;
  if (cluster && !cluster->secret) {
    return false;
  }
  if (state.agent_credentials && cluster) {
    // The agent reported this token itself, and may have no permission to read the Secret back.
    return true;
  }
  const auto stored =
      view.get(k_control_plane, cluster ? *cluster->secret : refs.stored, ReadMode::once);
  const auto token = view.get(*state.reachable_member, refs.token, ReadMode::once);
  if (const Unknown* unknown = first_unknown(stored, token)) {
    plan.require(*unknown);
    return false;
  }
  if (stored.is_present() && token.is_present() && !token->secret_data("token").empty() &&
      stored->secret_data("token") == token->secret_data("token")) {
    return true;
  }
  // If the UIDs differ, whoever attached the member later has recreated the ServiceAccount.
  const std::string ours = stored.is_present() ? account_uid_in(*stored) : "";
  const std::string live = token.is_present() ? account_uid_in(*token) : "";
  if (!ours.empty() && !live.empty() && ours != live) {
    return false;
  }
  // The tokens may differ only because the member's has been renewed since. Assume so, unless the
  // Cluster was written by hand: such a Cluster may use any ServiceAccount.
  return cluster && cluster->id == state.member_id &&
         (!stored.is_present() || creator_of(*stored) != Creator::other);
}

}  // namespace core
