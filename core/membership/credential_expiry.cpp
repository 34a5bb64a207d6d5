#include "core/membership/credential_expiry.hpp"

#include <algorithm>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/pki/jwt.hpp"
#include "kubeio/pki/pki.hpp"

namespace core {
namespace {

/// Adds the credentials of one Secret. A certificate always expires, so one without a validity is
/// unread.
void add_held_credentials(MemberCredentials& all, const std::string& cluster,
                          const std::vector<MemberCredential>& held) {
  for (const MemberCredential& credential : held) {
    if (credential.validity || std::string_view(credential.type) == "token") {
      all.found.push_back(credential);
    } else {
      all.unread.push_back({{.cluster = cluster,
                             .object = describe(credential.secret),
                             .cause = std::string(credential.description) + " cannot be parsed"}});
    }
  }
}

void read_stored_expiries(View& view, const Cluster& cluster, const ObjectRef& ref,
                          MemberCredentials& all) {
  const auto secret = view.get(k_control_plane, ref, ReadMode::once);
  if (secret.is_unknown()) {
    all.unread.push_back(secret.unknown());
  } else if (secret.is_absent() || kubeio::trim(secret->secret_data("token")).empty()) {
    all.unread.push_back(
        {{.cluster = cluster.name,
          .object = describe(ref),
          .cause = secret.is_absent() ? "it does not exist" : "it holds no token"}});
  }
  if (secret.is_present()) {
    add_held_credentials(all, cluster.name, credentials_in_stored_secret(*secret));
  }
}

void read_agent_expiries(View& view, const Cluster& cluster, const CredentialSources& sources,
                         MemberCredentials& all) {
  const auto control_plane_id = cluster_id(view, k_control_plane);
  const auto endpoint = reach_member(view, cluster, sources);
  const auto deployments = endpoint.is_present()
                               ? view.list(*endpoint, {kinds::k_deployment}, ReadMode::once)
                               : endpoint.unknown();
  if (const Unknown* unknown = first_unknown(control_plane_id, deployments)) {
    all.unread.push_back(*unknown);
    return;
  }
  const Attachment attachment{*control_plane_id, cluster.name};
  Unknown problem{{.cluster = cluster.name, .cause = "it runs no agent for this control plane"}};
  bool has_agent = false;
  for (const Agent& agent : read_agents(*deployments)) {
    if (agent.cluster != cluster.name || serves_only_others(agent.deployment, attachment)) {
      continue;
    }
    const ObjectRef ref = agent.secret_ref();
    const auto secret = ref.name.empty() ? Absent() : view.get(*endpoint, ref, ReadMode::once);
    const auto kubeconfig = agent.connection_in(secret);
    if (secret.is_unknown()) {
      has_agent = true;
      all.unread.push_back(secret.unknown());
    } else if (!kubeconfig) {
      problem.error.object = describe(agent.deployment.ref(kinds::k_deployment));
      problem.error.cause = "it has no Secret with a kubeconfig that can be read";
    } else if (is_agent_of(agent, *kubeconfig, attachment, sources.control_plane)) {
      has_agent = true;
      add_held_credentials(all, cluster.name, credentials_in_agent_kubeconfig(ref, *kubeconfig));
    }
  }
  if (!has_agent) {
    all.unread.push_back(problem);
  }
}

void read_pull_expiries(View& view, const Cluster& cluster, const CredentialSources& sources,
                        MemberCredentials& all) {
  const auto invitation = sources.member || !cluster.api_endpoint.empty()
                              ? Absent()
                              : find_invitation(view, cluster.name);
  if (invitation.is_absent()) {
    read_agent_expiries(view, cluster, sources, all);
  } else if (invitation.is_unknown()) {
    all.unread.push_back(invitation.unknown());
  } else {
    all.invitation = *invitation;
    if (const auto certificate =
            invited_certificate(*invitation, cluster, view.server_time(k_control_plane))) {
      all.found.push_back(*certificate);
    }
  }
}

}  // namespace

std::optional<Validity> token_validity(std::string_view token) {
  const kubeio::Sensitive jwt{std::string(kubeio::trim(token))};
  const auto claims = kubeio::jwt_claims(jwt);
  if (!claims || !kubeio::has(*claims, "exp")) {
    return std::nullopt;
  }
  return Validity{Time(seconds_at(*claims, "iat")), kubeio::jwt_expiry(jwt).value_or(Time())};
}

std::optional<Validity> leaf_validity(std::string_view pem) {
  const auto chain = kubeio::parse_certificates(pem);
  return chain ? std::optional(Validity{chain->front().not_before, chain->front().not_after})
               : std::nullopt;
}

std::optional<Validity> bundle_validity(std::string_view pem) {
  const auto bundle = kubeio::parse_certificates(pem);
  if (!bundle) {
    return std::nullopt;
  }
  const auto last =
      std::max_element(bundle->begin(), bundle->end(),
                       [](const auto& a, const auto& b) { return a.not_after < b.not_after; });
  return Validity{last->not_before, last->not_after};
}

std::vector<MemberCredential> credentials_in_stored_secret(const Object& secret) {
  const ObjectRef ref = secret.ref(kinds::k_secret);
  std::vector<MemberCredential> held;
  if (const std::string token = secret.secret_data("token"); !kubeio::trim(token).empty()) {
    held.push_back({ref, false, "token", "its token", token_validity(token)});
  }
  if (const std::string ca = secret.secret_data("caBundle"); !ca.empty()) {
    held.push_back({ref, false, "ca", "the member's CA", bundle_validity(ca)});
  }
  return held;
}

std::vector<MemberCredential> credentials_in_agent_kubeconfig(const ObjectRef& secret,
                                                              const Connection& kubeconfig) {
  std::vector<MemberCredential> held;
  if (!kubeconfig.client_certificate.empty()) {
    held.push_back({secret, true, "certificate", "the agent's certificate",
                    leaf_validity(kubeconfig.client_certificate)});
  }
  if (!kubeconfig.token.reveal().empty()) {
    held.push_back(
        {secret, true, "token", "the agent's token", token_validity(kubeconfig.token.reveal())});
  }
  if (!kubeconfig.ca.empty()) {
    held.push_back({secret, true, "ca", "the control plane's CA", bundle_validity(kubeconfig.ca)});
  }
  return held;
}

std::optional<MemberCredential> invited_certificate(const InvitationRecord& record,
                                                    const Cluster& cluster, Time now) {
  if (!record.issued || !record.expires) {
    return std::nullopt;
  }
  const Validity validity{*record.issued, *record.expires};
  // By default, an agent renews its certificate when a fifth of its life is left.
  const Time renewal = validity.until - (validity.until - validity.from) / 5;
  if (record.rotates_certificate ? now >= renewal : now >= validity.until && cluster.is_ready()) {
    return std::nullopt;
  }
  return MemberCredential{{kinds::k_secret, record.agent_namespace, k_agent_kubeconfig},
                          true,
                          "certificate",
                          "the certificate of its invitation",
                          validity};
}

bool is_agent_of(const Agent& agent, const Connection& kubeconfig, const Attachment& attachment,
                 const Connection& control_plane) {
  return serves(agent.deployment, attachment) || kubeconfig.server == control_plane.server ||
         trust_same_ca(kubeconfig, control_plane);
}

bool MemberCredentials::is_pending() const {
  return std::any_of(unread.begin(), unread.end(),
                     [](const Unknown& unknown) { return unknown.pending; });
}

MemberCredentials read_member_credentials(View& view, const Cluster& cluster,
                                          const CredentialSources& sources) {
  MemberCredentials all;
  for (const auto& ref : {cluster.secret, cluster.impersonator_secret}) {
    if (ref) {
      read_stored_expiries(view, cluster, *ref, all);
    }
  }
  if (cluster.mode == SyncMode::pull) {
    read_pull_expiries(view, cluster, sources, all);
  } else if (!cluster.secret) {
    all.unread.push_back({{.cluster = cluster.name, .cause = "its Cluster has no spec.secretRef"}});
  }
  return all;
}

}  // namespace core
