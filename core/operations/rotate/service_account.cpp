#include "core/operations/rotate/service_account.hpp"

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/rbac.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// An annotation on a temporary ServiceAccount, with the `account_backup` of the original. A rerun
/// uses it to tell the original from the recreated ServiceAccount, and to recreate the original
/// once that is deleted.
constexpr const char* k_replaces_annotation = "musterctl.karmada.io/replaces";

/// The ServiceAccount's UID, and the fields that the recreated ServiceAccount has to keep.
Json account_backup(const Object& account) {
  Json backup = {{"metadata",
                  {{"uid", account.uid()},
                   {"labels", kubeio::map_at(account.meta().labels, "")},
                   {"annotations", kubeio::map_at(account.meta().annotations, "")}}}};
  // A ServiceAccount from karmadactl or karmada-agent is recognised by its field manager. The
  // recreated one will not have that field manager, so it gets the deployed-by label instead.
  if (creator_of(account) == Creator::karmada_tools) {
    set_label(backup, k_deployed_by_label, k_deployed_by);
  }
  for (const char* field : {"imagePullSecrets", "automountServiceAccountToken"}) {
    if (kubeio::has(account.json(), field)) {
      backup[field] = at(account.json(), field);
    }
  }
  return backup;
}

/// Plans the writes for one ServiceAccount in one reconcile.
class AccountRotation {
 public:
  AccountRotation(View& view, const TokenRotation& rotation, const RotatedAccount& renewed)
      : m_view(view),
        m_rotation(rotation),
        m_renewed(renewed),
        m_endpoint(rotation.endpoint),
        m_stored(view.get(k_control_plane, renewed.stored, ReadMode::watch)),
        m_account(read(renewed.account)),
        m_temporary(read(renewed.temporary.account)),
        m_temporary_token(read(renewed.temporary.token)),
        m_temporary_binding(read(renewed.temporary.binding)) {}

  [[nodiscard]] Plan reconcile(AccountStage stage) const {
    if (const Unknown* unknown = first_unknown(m_stored, m_account, m_temporary, m_temporary_token,
                                               m_temporary_binding)) {
      return Plan::awaiting(*unknown);
    }
    if (stage == AccountStage::switch_to_temporary) {
      return switch_to_temporary();
    }
    return stage == AccountStage::replace ? replace() : delete_temporary();
  }

 private:
  [[nodiscard]] Plan switch_to_temporary() const {
    const RotationRoute& route = m_rotation.route;
    const std::string both = merge_bundles(route.before.ca, route.after.ca);
    const bool is_original_gone =
        m_account.is_absent() || (m_temporary.is_present() && !is_original());
    if (!m_renewed.shared_reason.empty() || is_original_gone) {
      return m_stored.is_present()
                 ? store("", both, "so that the control plane trusts the member's new CA")
                 : Plan();
    }
    Plan plan = ensure_temporary_account();
    const std::string token = plan.is_settled() ? verified_token(plan, *m_temporary) : "";
    return token.empty() ? plan : store(token, both, "the temporary ServiceAccount's token works");
  }

  [[nodiscard]] Plan replace() const {
    if (m_renewed.shared_reason.empty() && is_original()) {
      // musterctl's agent stores the original ServiceAccount's token whenever it starts, so switch
      // to the temporary ServiceAccount again.
      if (!is_temporary_token_stored() && m_rotation.cluster.mode == SyncMode::pull) {
        return switch_to_temporary();
      }
      if (!is_temporary_token_stored()) {
        return Plan::failing({.cluster = k_control_plane.cluster,
                              .object = describe(m_renewed.stored),
                              .cause = "someone else changed it during the rotation",
                              .next = "run the same command again"});
      }
      return Plan::of(steps::remove(
          m_endpoint, kinds::k_service_account, *m_account,
          "this revokes all its tokens; the control plane now uses a temporary ServiceAccount"));
    }
    if (m_account.is_absent()) {
      return Plan::of(recreate_account());
    }
    Plan plan;
    const std::string token = verified_token(plan, *m_account);
    return token.empty() ? plan : store(token, m_rotation.route.after.ca, "the new token works");
  }

  /// The temporary ServiceAccount is deleted after its Secret and ClusterRoleBinding, since its
  /// annotation tells a rerun how far this run got.
  [[nodiscard]] Plan delete_temporary() const {
    Plan plan;
    const auto remove = [&](const ResourceType& type, const Observed<Object>& seen) {
      if (seen.is_present() && !seen->is_terminating()) {
        plan.steps.push_back(
            steps::remove(m_endpoint, type, *seen, "the temporary ServiceAccount is not in use"));
      }
    };
    if (!is_temporary_token_stored()) {
      remove(kinds::k_secret, m_temporary_token);
      remove(kinds::k_cluster_role_binding, m_temporary_binding);
      if (plan.steps.empty()) {
        remove(kinds::k_service_account, m_temporary);
      }
    }
    return plan;
  }

  [[nodiscard]] Observed<Object> read(const ObjectRef& ref) const {
    return m_view.get(m_endpoint, ref, ReadMode::watch);
  }

  [[nodiscard]] Json backup() const {
    return m_temporary.is_present() ? annotation_json(*m_temporary, k_replaces_annotation)
                                    : Json::object();
  }

  /// Whether the ServiceAccount is still the original one, which has not been recreated yet.
  [[nodiscard]] bool is_original() const {
    return m_account.is_present() && text_at(backup(), "metadata.uid") == m_account->uid();
  }

  [[nodiscard]] bool is_temporary_token_stored() const {
    return !token_in(m_stored).empty() && token_in(m_stored) == token_in(m_temporary_token);
  }

  /// Creates the temporary ServiceAccount and its ClusterRoleBinding. The main ServiceAccount's
  /// ClusterRoleBinding owns both, so that a detach by musterctl or karmadactl deletes them too.
  [[nodiscard]] Plan ensure_temporary_account() const {
    const TemporaryAccountRefs& refs = m_renewed.temporary;
    const auto owner = read(m_rotation.accounts.front().binding);
    const auto binding = read(m_renewed.binding);
    if (const Unknown* unknown = first_unknown(owner, binding)) {
      return Plan::awaiting(*unknown);
    }
    Plan plan;
    const auto create = [&](const ResourceType& type, Json body, const char* reason) {
      if (owner.is_present()) {
        body["metadata"]["ownerReferences"] = owned_by(kinds::k_cluster_role_binding, *owner);
      }
      plan.steps.push_back(create_marked({m_endpoint, type, Object(std::move(body)), reason},
                                         m_rotation.attachment));
    };
    if (m_temporary.is_absent()) {
      Json body = system_object(refs.account.ns, refs.account.name).json();
      set_annotation_json(body, k_replaces_annotation, account_backup(*m_account));
      create(refs.account.type, std::move(body),
             "the control plane uses it while the original ServiceAccount is recreated");
    } else if (m_temporary_binding.is_absent() && binding.is_present()) {
      Json body = account_binding(refs.binding.name, refs.account.ns, refs.account.name).json();
      body["roleRef"] = at(binding->json(), "roleRef");
      create(refs.binding.type, std::move(body),
             "gives the temporary ServiceAccount the original's ClusterRole");
    }
    return plan;
  }

  [[nodiscard]] Step recreate_account() const {
    const ObjectRef& ref = m_renewed.account;
    const char* reason = "recreates the ServiceAccount, without its old tokens";
    Json body = backup();
    if (!at(body, "metadata").is_object()) {
      return create_marked({m_endpoint, ref.type, system_object(ref.ns, ref.name), reason},
                           m_rotation.attachment);
    }
    body["metadata"].erase("uid");
    body["metadata"].update({{"namespace", ref.ns}, {"name", ref.name}});
    return steps::create(m_endpoint, ref.type, body, reason);
  }

  /// The token Secret gets the attachments annotation, the deployed-by label and the owners of its
  /// ServiceAccount.
  [[nodiscard]] Step create_token_secret(const Object& account) const {
    const DesiredObject desired = token_secret(m_endpoint, account.ref(kinds::k_secret));
    Json body = desired.body.json();
    // Without the UID, Kubernetes may take this for a Secret of the deleted ServiceAccount, and
    // delete it.
    set_annotation(body, k_account_uid_annotation, account.uid());
    set_annotation(body, k_attachments_annotation, account.annotation(k_attachments_annotation));
    set_label(body, k_deployed_by_label,
              creator_of(account) == Creator::other ? "" : k_deployed_by);
    set_field(body["metadata"], "ownerReferences", at(account.json(), "metadata.ownerReferences"));
    return steps::create(m_endpoint, desired.type, body, desired.reason);
  }

  /// Tries the token on the member. Returns nothing if the member accepts it, and otherwise the
  /// failed or unanswered read.
  [[nodiscard]] std::optional<Unknown> try_token(const Object& secret,
                                                 const std::string& token) const {
    const Endpoint endpoint = connect_with_token(m_view, m_rotation, secret.uid(), token);
    if (m_renewed.is_impersonator) {
      // The impersonator has no permissions of its own to test with, but may send an access review.
      const auto answer = m_view.allowed(endpoint, {"impersonate", {kinds::k_service_account}});
      return answer.is_unknown() ? std::optional(answer.unknown()) : std::nullopt;
    }
    const auto verified = verified_endpoint(m_view, m_rotation.cluster, endpoint);
    return verified.is_unknown() ? std::optional(verified.unknown()) : std::nullopt;
  }

  /// The ServiceAccount's token, once the member has accepted it. Until then it returns an empty
  /// string, and adds the next write or wait to the plan.
  [[nodiscard]] std::string verified_token(Plan& plan, const Object& account) const {
    const ObjectRef ref = account.ref(kinds::k_secret);
    const auto secret = read(ref);
    std::string token = token_in(secret);
    if (secret.is_unknown()) {
      plan.await(secret.unknown());
    } else if (secret.is_absent()) {
      plan.steps.push_back(create_token_secret(account));
    } else if (const auto uid = secret->annotation(k_account_uid_annotation);
               !uid.empty() && uid != account.uid()) {
      plan.steps.push_back(steps::remove(m_endpoint, ref.type, *secret,
                                         "it belongs to a ServiceAccount that has been deleted"));
    } else if (token.empty()) {
      plan.waits.push_back(token_not_issued(m_rotation.name, ref));
    } else if (auto refusal = m_rotation.dry_run ? std::nullopt : try_token(*secret, token);
               !refusal) {
      return token;
    } else if (refusal->error.status == 401 &&
               kubeio::contains(m_rotation.old_secrets, secret->uid())) {
      plan.steps.push_back(
          steps::remove(m_endpoint, ref.type, *secret, "the member refuses its token"));
    } else {
      refusal->error.object = describe(ref);
      refusal->error.cause = "its token could not be verified: " + refusal->error.cause;
      plan.await(*refusal);
    }
    return "";
  }

  /// Writes the token and the CA bundle to the Secret on the control plane. An empty argument
  /// leaves that key unchanged.
  [[nodiscard]] Plan store(const std::string& token, const std::string& ca,
                           const char* reason) const {
    const ObjectRef& ref = m_renewed.stored;
    Json json = m_stored.is_present() ? m_stored->json() : system_object(ref.ns, ref.name).json();
    if (!token.empty()) {
      json["data"]["token"] = kubeio::encode_base64(token);
    }
    if (!ca.empty() && !m_renewed.is_impersonator) {
      json["data"]["caBundle"] = kubeio::encode_base64(ca);
    }
    if (m_stored.is_present()) {
      return patch_if_changed(ref.type, *m_stored, json, reason);
    }
    if (!m_renewed.is_impersonator) {
      // Karmada requires this key. An empty value means the system's roots.
      json["data"].emplace("caBundle", "");
    }
    json["metadata"]["ownerReferences"] = controlled_by(m_rotation.cluster.object);
    return Plan::of(create_marked({k_control_plane, ref.type, Object(std::move(json)), reason},
                                  m_rotation.attachment));
  }

  View& m_view;
  const TokenRotation& m_rotation;
  const RotatedAccount& m_renewed;
  const Endpoint& m_endpoint;
  Observed<Object> m_stored;
  Observed<Object> m_account;
  Observed<Object> m_temporary;
  Observed<Object> m_temporary_token;
  Observed<Object> m_temporary_binding;
};

}  // namespace

Endpoint connect_with_token(View& view, const TokenRotation& rotation, const std::string& label,
                            const std::string& token) {
  Endpoint endpoint{rotation.name, "token " + label};
  Connection connection = rotation.route.verification;
  connection.token = kubeio::Sensitive(token);
  view.connect(endpoint, connection);
  return endpoint;
}

std::string token_in(const Observed<Object>& secret) {
  return secret.is_present() ? std::string(kubeio::trim(secret->secret_data("token"))) : "";
}

Plan reconcile_account(View& view, const TokenRotation& rotation, const RotatedAccount& account,
                       AccountStage stage) {
  return AccountRotation(view, rotation, account).reconcile(stage);
}

}  // namespace core
