#include "core/membership/credentials.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/rbac.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// A rejected token is retried for this long, because an API server's caches may not have a new
/// ServiceAccount yet.
constexpr Duration k_new_account_grace = 2s;

/// The CA bundle with which the control plane verifies the member, from the settings and the
/// member's token Secret.
std::string member_ca_bundle(const ClusterRegisterOptions& options, const Object& token) {
  if (!options.ca.empty()) {
    return options.ca;
  }
  std::string bundle = token.secret_data("ca.crt");
  if (bundle.find(kubeio::trim(options.extra_ca)) == std::string::npos) {
    bundle += (bundle.empty() || bundle.ends_with('\n') ? "" : "\n") + options.extra_ca;
  }
  return bundle;
}

bool is_untrusted_server(const Observed<Object>& seen) {
  return seen.has_failed() && seen.unknown().error.reason == kubeio::k_untrusted;
}

/// Whether the server has rejected the token itself. A 403 that names the ServiceAccount means that
/// the token was accepted and the new role is not in effect yet.
bool is_token_refusal(const Error& error, const ObjectRef& account) {
  const auto user = fmt::format("system:serviceaccount:{}:{}", account.ns, account.name);
  return error.status != 0 && !kubeio::is_transient(error) &&
         (error.status != 403 || error.cause.find(user) == std::string::npos);
}

Plan token_refused(View& view, const ClusterRegisterOptions& options, Error error) {
  error.next =
      "a proxy in front of the member, such as Rancher's, may refuse ServiceAccount tokens: give "
      "the API server's own address with --cluster-api-endpoint. If there is no proxy, the token "
      "is stale: delete its Secret on " +
      options.name + ", and run the same command again";
  const Time due = view.since("the token is refused") + k_new_account_grace;
  return view.now() < due ? Plan::waiting(std::move(error)).requeue_by(due)
                          : Plan::failing(std::move(error));
}

Plan store_token(View& view, const ClusterRegisterOptions& options, const MemberIdentity& identity,
                 const ObjectRef& from, const ObjectRef& to, bool with_ca) {
  const auto token = view.get(options.member, from, ReadMode::watch);
  const auto stored = view.get(k_control_plane, to, ReadMode::once);
  const ObjectRef cluster_ref{kinds::k_cluster, "", options.name};
  auto cluster = view.get(k_control_plane, cluster_ref, ReadMode::once);
  // The Secret has an owner although the Cluster was absent when it was read. Another command may
  // have created a Cluster of this name since then, so the Cluster is read again.
  if (cluster.is_absent() && stored.is_present() && !stored->meta().owners.empty()) {
    cluster = view.get(k_control_plane, cluster_ref, ReadMode::watch);
  }
  if (const Unknown* unknown = first_unknown(token, stored, cluster)) {
    return Plan::awaiting(*unknown);
  }
  if (!identity.cluster && cluster.is_present() && cluster->text("spec.id") != identity.member_id) {
    return Plan::failing(
        {.cluster = options.name,
         .cause = "someone else has attached another cluster under this name meanwhile",
         .next = "choose another name"});
  }
  if (token.is_absent() || token->secret_data("token").empty()) {
    return Plan::waiting(token_not_issued(options.name, from));
  }
  Json data = {{"token", token->text("data.token")}};
  const bool keeps_stored_ca = stored.is_present() && keeps_connection(options, identity);
  if (with_ca && !keeps_stored_ca) {
    if (options.trusts_system_roots) {
      data["caBundle"] = "";  // Karmada's controllers require the key, even if empty.
    } else if (const auto ca = member_ca_bundle(options, *token); !ca.empty()) {
      data["caBundle"] = kubeio::encode_base64(ca);
    }
  }
  const Json owners = cluster.is_present() ? controlled_by(*cluster) : Json();
  Json wanted = {{"data", data}, {"metadata", {{"ownerReferences", owners}}}};
  if (stored.is_absent()) {
    Json body = system_object(to.ns, to.name).json();
    body.merge_patch(wanted);
    return Plan::of(create_marked({k_control_plane, to.type, Object(std::move(body)),
                                   "stores the member's token on the control plane"},
                                  identity.attachment));
  }
  Json patched = stored->json();
  patched.merge_patch(wanted);
  if (patched == stored->json()) {
    return {};
  }
  const bool is_current = at(patched, "data") == at(stored->json(), "data");
  return Plan::of(
      steps::patch(k_control_plane, to.type, *stored, wanted,
                   is_current ? "so that it is deleted with the Cluster" : "it is out of date"));
}

}  // namespace

CredentialRefs::CredentialRefs(const std::string& cluster, const std::string& ns)
    : account{kinds::k_service_account, ns, "karmada-" + cluster},
      token{kinds::k_secret, ns, account.name},
      role{kinds::k_cluster_role, "", k_account_role_prefix + account.name},
      binding{kinds::k_cluster_role_binding, "", role.name},
      impersonator{kinds::k_service_account, ns, k_impersonator},
      impersonator_token{kinds::k_secret, ns, k_impersonator},
      stored{kinds::k_secret, ns, cluster},
      stored_impersonator{kinds::k_secret, ns, cluster + "-impersonator"} {}

TemporaryAccountRefs::TemporaryAccountRefs(const std::string& cluster, const std::string& ns,
                                           bool for_impersonator)
    // A cluster's name cannot contain a dot, so these names cannot collide with another cluster's.
    : account{kinds::k_service_account, ns,
              "karmada-" + cluster + (for_impersonator ? ".impersonator-stand-in" : ".stand-in")},
      token{kinds::k_secret, ns, account.name},
      binding{kinds::k_cluster_role_binding, "", "musterctl:" + ns + ":" + account.name} {}

DesiredObject token_secret(const Endpoint& member, const ObjectRef& ref) {
  return {member, ref.type,
          Object(Json{{"metadata",
                       {{"namespace", ref.ns},
                        {"name", ref.name},
                        {"annotations", {{k_account_name_annotation, ref.name}}}}},
                      {"type", "kubernetes.io/service-account-token"}}),
          "a long-lived token for that ServiceAccount"};
}

bool keeps_connection(const ClusterRegisterOptions& options, const MemberIdentity& identity) {
  return !options.replaces_connection && identity.cluster && identity.cluster->is_ready();
}

Error token_not_issued(const std::string& cluster, const ObjectRef& secret) {
  return {.cluster = cluster,
          .object = describe(secret),
          .cause = "no token has been put into it",
          .next =
              "check that the member's kube-controller-manager is running, with its "
              "serviceaccount-token controller"};
}

std::vector<DesiredObject> desired_account_objects(const ClusterRegisterOptions& options) {
  const CredentialRefs refs(options.name, options.ns);
  const Endpoint& member = options.member;
  std::vector<DesiredObject> desired_objects = {{member, kinds::k_namespace,
                                                 system_object("", options.ns),
                                                 "the namespace for Karmada's ServiceAccounts"}};
  if (options.reports_credentials) {
    desired_objects.push_back({member, refs.role.type, admin_role(refs.role.name),
                               "the control plane's permissions on the member"});
    desired_objects.push_back({member, refs.account.type,
                               system_object(options.ns, refs.account.name),
                               "the control plane's account"});
    desired_objects.push_back({member, refs.binding.type,
                               account_binding(refs.binding.name, options.ns, refs.account.name),
                               "gives that role to the control plane's account"});
    desired_objects.push_back(token_secret(member, refs.token));
  }
  if (options.reports_impersonator) {
    desired_objects.push_back({member, refs.impersonator.type,
                               system_object(options.ns, refs.impersonator.name),
                               "the account for users of the cluster proxy"});
    desired_objects.push_back(token_secret(member, refs.impersonator_token));
  }
  return desired_objects;
}

DesiredObject credentials_namespace(const ClusterRegisterOptions& options) {
  // Without this label Karmada would propagate a namespace with a custom name to every member, and
  // later delete it there.
  Json body = system_object("", options.ns).json();
  body["metadata"]["labels"][k_skip_propagation_label] = "true";
  return {k_control_plane, kinds::k_namespace, Object(std::move(body)),
          "the namespace for members' credentials"};
}

Plan check_member_token(View& view, ClusterRegisterOptions& options, Duration timeout) {
  // If the endpoint is meant only for the control plane, another server may answer at that address
  // from this machine. The token is therefore sent there only if TLS verifies the server.
  const bool can_be_verified = !options.insecure || options.uses_same_connection;
  if (!options.api_endpoint.starts_with("https://") || !can_be_verified) {
    return {};
  }
  const CredentialRefs refs(options.name, options.ns);
  const auto secret = view.get(options.member, refs.token, ReadMode::watch);
  if (secret.is_unknown()) {
    return Plan::awaiting(secret.unknown());
  }
  if (secret.is_absent() || secret->secret_data("token").empty()) {
    return Plan::waiting(token_not_issued(options.name, refs.token));
  }
  const auto read_trusting = [&](const std::string& ca) {
    const Endpoint endpoint{options.name, ca.empty() ? "new token, system's roots" : "new token"};
    view.connect(endpoint, {.server = options.api_endpoint,
                            .ca = ca,
                            .insecure = options.insecure,
                            .tls_server_name = options.tls_server_name,
                            .proxy_url = options.proxy_url,
                            .token = kubeio::Sensitive(secret->secret_data("token"))});
    return options.uses_same_connection ? view.get(endpoint, k_kube_system, ReadMode::once)
                                        : view.get_within(endpoint, k_kube_system, timeout / 6);
  };
  auto seen = read_trusting(options.insecure ? "" : member_ca_bundle(options, *secret));
  if (is_untrusted_server(seen) && options.ca.empty()) {
    seen = read_trusting("");
    options.trusts_system_roots = !seen.is_unknown() || seen.unknown().error.status != 0;
  }
  if (!seen.is_unknown()) {
    return {};
  }
  if (seen.is_pending()) {
    return Plan::awaiting(seen.unknown());
  }
  Error error = seen.unknown().error;
  const bool is_refusal = is_token_refusal(error, refs.account);
  error.object = describe(refs.token);
  error.cause = fmt::format("the control plane could not use its token at {}: {}",
                            options.api_endpoint, error.cause);
  if (is_refusal) {
    return token_refused(view, options, std::move(error));
  }
  if (!options.uses_same_connection) {
    return {};
  }
  if (is_untrusted_server(seen)) {
    error.next = "pass the CA that signed the endpoint's certificate with --cluster-ca-file";
    return Plan::failing(std::move(error));
  }
  return Plan::waiting(std::move(error));
}

Plan store_credentials(View& view, const ClusterRegisterOptions& options,
                       const MemberIdentity& identity) {
  const CredentialRefs refs(options.name, options.ns);
  Plan plan;
  if (options.reports_credentials) {
    plan.merge(store_token(view, options, identity, refs.token, refs.stored, true));
  }
  if (options.reports_impersonator) {
    plan.merge(store_token(view, options, identity, refs.impersonator_token,
                           refs.stored_impersonator, false));
  }
  return plan;
}

bool is_stored_credential(const Object& secret) {
  const auto& owners = secret.meta().owners;
  return creator_of(secret) != Creator::other || secret.label(k_system_label) == "true" ||
         std::any_of(owners.begin(), owners.end(), [](const auto& owner) {
           return owner.kind == kinds::k_cluster.kind &&
                  owner.api_version == kinds::k_cluster.api_version;
         });
}

}  // namespace core
