#include "core/membership/credentials.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/rbac.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

DesiredObject account(const Endpoint& member, const ObjectRef& ref, const std::string& reason) {
  return {member, ref.type, system_object(ref.ns, ref.name), reason};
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
  for (const auto* read : {&token, &stored, &std::as_const(cluster)}) {
    if (read->is_unknown()) {
      return Plan::awaiting(read->unknown());
    }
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
  if (with_ca && !(stored.is_present() && keeps_connection(options, identity))) {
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
  const bool is_current = kubeio::at(patched, "data") == kubeio::at(stored->json(), "data");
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
    desired_objects.push_back(account(member, refs.account, "the control plane's account"));
    desired_objects.push_back({member, refs.binding.type,
                               account_binding(refs.binding.name, options.ns, refs.account.name),
                               "gives that role to the control plane's account"});
    desired_objects.push_back(token_secret(member, refs.token));
  }
  if (options.reports_impersonator) {
    desired_objects.push_back(
        account(member, refs.impersonator, "the account for users of the cluster proxy"));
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
