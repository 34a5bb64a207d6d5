#include "core/operations/rotate/token_rotation.hpp"

#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/join.hpp"
#include "core/operations/rotate/service_account.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using SharedRotation = std::shared_ptr<const TokenRotation>;
using AccountDecision = Plan (*)(View&, const TokenRotation&, const RenewedAccount&);

/// The value of a key in a Secret. It is also empty while the Secret has not been read.
std::string secret_value(View& view, Plan& plan, const Site& site, const ObjectRef& ref,
                         const char* key) {
  const auto secret = view.get(site, ref, Keep::current);
  if (secret.is_unknown()) {
    plan.require(secret.unknown());
  }
  return secret.is_present() ? secret->secret_data(key) : "";
}

std::string stored_token(View& view, Plan& plan, const RenewedAccount& account) {
  return std::string(kubeio::trim(secret_value(view, plan, k_hub, account.stored, "token")));
}

/// Why the ServiceAccount must not be recreated, or empty if it may be. karmadactl and
/// karmada-agent share the impersonator between attachments without recording that. The only sign
/// is another cluster's ServiceAccount in the same namespace.
std::string why_shared(const TokenRotation& rotation, const RenewedAccount& renewed,
                       const Object& account, const Objects& bindings) {
  if (fate_of(account, rotation.attachment) != Fate::remove) {
    return maker_of(account) == Maker::other ? "someone else created the ServiceAccount"
                                             : "the ServiceAccount serves another attachment too";
  }
  for (const Object& binding : renewed.is_impersonator ? bindings : Objects()) {
    for (const Json* subject : kubeio::items_at(binding.json(), "subjects")) {
      if (binding.name().starts_with(k_account_role_prefix) &&
          binding.name() != rotation.accounts.front().binding.name &&
          kubeio::text_at(*subject, "namespace") == account.ns()) {
        return fmt::format("the attachment with the ServiceAccount {} uses it too",
                           kubeio::text_at(*subject, "name"));
      }
    }
  }
  return "";
}

/// Fills in `accounts`, `old_secrets` and `repairs`.
void survey_accounts(View& view, Plan& plan, TokenRotation& rotation) {
  const Cluster& cluster = rotation.cluster;
  const std::string ns =
      cluster.secret.value_or(cluster.impersonator_secret.value_or(ObjectRef())).ns;
  const CredentialRefs refs(cluster.name, ns);
  if (cluster.secret) {
    rotation.accounts.push_back(
        {false, refs.account, refs.binding, *cluster.secret, StandInRefs(cluster.name, ns, false)});
  }
  if (cluster.impersonator_secret) {
    rotation.accounts.push_back({true,
                                 refs.impersonator,
                                 {kinds::k_cluster_role_binding, "", k_impersonator},
                                 *cluster.impersonator_secret,
                                 StandInRefs(cluster.name, ns, true)});
  }
  const auto bindings = view.list(rotation.site, {kinds::k_cluster_role_binding}, Keep::once);
  const auto read = [&](const ObjectRef& ref) {
    auto seen = view.get(rotation.site, ref, Keep::current);
    if (seen.is_unknown()) {
      plan.require(seen.unknown());
    }
    return seen;
  };
  if (bindings.is_unknown()) {
    plan.require(bindings.unknown());
  }
  for (RenewedAccount& renewed : rotation.accounts) {
    renewed.old_token = stored_token(view, plan, renewed);
    const auto account = read(renewed.account);
    if (account.is_present() && bindings.is_present() && !rotation.revokes_shared) {
      renewed.shared = why_shared(rotation, renewed, *account, *bindings);
    }
    for (const ObjectRef& ref :
         {ObjectRef{kinds::k_secret, ns, renewed.account.name}, renewed.stand_in.token}) {
      if (const auto secret = read(ref); secret.is_present()) {
        rotation.old_secrets.push_back(secret->uid());
      }
    }
  }
  for (const Need& need :
       account_needs({.name = cluster.name, .member = rotation.site, .ns = ns})) {
    if (cluster.secret && !need.type.namespaced && read(need.ref()).is_absent()) {
      rotation.repairs.push_back(need);
    }
  }
}

/// Whether the stored token still works: the member accepts it, and lets it read the member's ID.
Observed<bool> is_old_token_good(View& view, const TokenRotation& rotation) {
  const std::string& token = rotation.accounts.front().old_token;
  if (token.empty()) {
    return false;
  }
  const auto id = cluster_id(view, connect_with_token(view, rotation, "at the start", token));
  if (id.is_unknown() && !kubeio::is_denied(id.unknown().error)) {
    return id.unknown();
  }
  return id.is_present();
}

bool has_moved(const RotationRoute& route) {
  return route.after.server != route.before.server ||
         route.after.proxy_url != route.before.proxy_url;
}

/// Refuses the rotation in three cases:
/// - The address changes, but there is no token to verify it with: the stored token is rejected
///   there, and the ServiceAccount is shared, so it is not recreated.
/// - The stored token works, but does not come from the ServiceAccount that `join` creates.
///   Rotating would replace it with a token that has an administrator's permissions.
/// - The stored token works and its ServiceAccount is shared, so the token would stay the same.
void check_old_token(View& view, Plan& plan, const TokenRotation& rotation) {
  const RenewedAccount& main = rotation.accounts.front();
  const auto is_good = is_old_token_good(view, rotation);
  if (is_good.is_unknown()) {
    plan.require(is_good.unknown());
  } else if (!*is_good && !main.shared.empty() && has_moved(rotation.route)) {
    plan.failures.push_back({.kind = ErrorKind::refused,
                             .cluster = rotation.name,
                             .cause = "the stored token is refused at the new address, and its "
                                      "ServiceAccount is not recreated to get a new one, since " +
                                      main.shared,
                             .next = "check the address, or add --revoke-shared"});
  } else if (*is_good && !rotation.repairs.empty()) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = rotation.name,
         .object = describe(rotation.repairs.back().ref()),
         .cause = "it does not exist, so the stored token does not belong to the ServiceAccount "
                  "that join creates",
         .next = "create a new token in the same way as the stored one, and put it into " +
                 describe(main.stored)});
  } else if (*is_good && !main.shared.empty() &&
             main.old_token == secret_value(view, plan, rotation.site,
                                            {kinds::k_secret, main.account.ns, main.account.name},
                                            "token")) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = rotation.name,
         .object = describe(main.account),
         .cause = "its token is not revoked, since " + main.shared,
         .next = "add --revoke-shared; then run rotate with --cluster-kubeconfig on any other "
                 "control plane that uses this ServiceAccount"});
  }
}

void check_rotation_powers(View& view, Plan& plan, const TokenRotation& rotation) {
  const RenewedAccount& main = rotation.accounts.front();
  std::vector<kubeio::Access> on_member;
  for (const char* verb : {"create", "delete"}) {
    on_member.insert(on_member.end(), {{verb, {kinds::k_service_account, main.account.ns}},
                                       {verb, {kinds::k_secret, main.account.ns}},
                                       {verb, {kinds::k_cluster_role_binding}}});
  }
  check_permissions(view, plan, rotation.site, on_member);
  std::vector<kubeio::Access> on_hub;
  on_hub.reserve(rotation.accounts.size());
  for (const RenewedAccount& account : rotation.accounts) {
    on_hub.push_back({"patch", account.stored});
  }
  check_permissions(view, plan, k_hub, on_hub);
}

/// Without a kubeconfig for the member, this command connects with the stored token, which changes
/// during the rotation. This reconnects with the current one, and returns false if there is none.
bool follow_stored_token(View& view, Plan& plan, const TokenRotation& rotation) {
  if (rotation.member || rotation.skips_proof) {
    return true;
  }
  const auto secret = view.get(k_hub, rotation.accounts.front().stored, Keep::current);
  if (!secret.is_present()) {
    plan.await(secret.is_unknown()
                   ? secret.unknown()
                   : Unknown{{.cluster = rotation.name,
                              .cause = "its stored credentials have been deleted"}});
    return false;
  }
  Connection connection = rotation.route.after;
  connection.token = kubeio::Sensitive(std::string(kubeio::trim(secret->secret_data("token"))));
  view.connect(rotation.site, connection);
  return true;
}

Stage accounts_stage(std::string title, const SharedRotation& rotation, AccountDecision decide) {
  return {.title = std::move(title),
          .decide =
              [rotation, decide](View& view) {
                Plan plan;
                if (follow_stored_token(view, plan, *rotation)) {
                  for (const RenewedAccount& account : rotation->accounts) {
                    plan.merge(decide(view, *rotation, account));
                  }
                }
                return plan;
              },
          .limit = rotation->patience};
}

/// Fills in `result` with what has changed, and adds the notes for the user.
Plan record_renewal(View& view, const TokenRotation& rotation, RotationResult& result) {
  Plan plan;
  result.renewed.clear();
  for (const RenewedAccount& account : rotation.accounts) {
    if (account.shared.empty() || stored_token(view, plan, account) != account.old_token) {
      result.renewed.emplace_back(account.is_impersonator ? "impersonatorToken" : "token");
    }
    if (!account.shared.empty() && plan.is_settled()) {
      plan.notes.push_back({Note::Kind::kept, rotation.name, describe(account.account),
                            "its tokens are not revoked, since " + account.shared,
                            "to revoke them anyway, add --revoke-shared"});
    }
  }
  const RotationRoute& route = rotation.route;
  if (route.after.ca != route.before.ca) {
    result.renewed.emplace_back("ca");
  }
  if (has_moved(route)) {
    result.renewed.emplace_back("endpoint");
    plan.notes.push_back({Note::Kind::warning, rotation.name, "",
                          "the new address works from this machine, but the Cluster's Ready "
                          "condition may still reflect the old address",
                          "check again in a minute: " + hints::musterctl({"get", "clusters"})});
  }
  if (route.after != route.before && rotation.cluster.mode == SyncMode::push) {
    plan.notes.push_back(
        {Note::Kind::warning, rotation.name, "",
         "karmada-controller-manager keeps using the old CA and address for its watches; "
         "musterctl's controllers switch to the new ones",
         "if the old CA or address no longer works, restart karmada-controller-manager"});
  }
  return plan;
}

/// Waits until the member rejects the old tokens. An API server caches a successful authentication
/// for ten seconds.
Plan await_revocation(View& view, const TokenRotation& rotation) {
  Plan plan;
  for (const RenewedAccount& account : rotation.accounts) {
    if (!account.shared.empty() || account.old_token.empty()) {
      continue;
    }
    if (account.old_token == stored_token(view, plan, account)) {
      plan.waits.push_back({.cluster = k_hub.cluster,
                            .object = describe(account.stored),
                            .cause = "someone has put the old token back",
                            .next = "run the same command again"});
      continue;
    }
    const Site site =
        connect_with_token(view, rotation, "old " + account.account.name, account.old_token);
    const auto probe = view.probe(site, "/version", 500ms);
    if (probe.is_unknown() || probe->body || probe->body.error().status != 401) {
      plan.waits.push_back(
          {.cluster = rotation.name,
           .object = describe(account.stored),
           .cause = "it has a new token, but the member does not yet refuse the old one",
           .next = "if this persists, the old token belongs to another ServiceAccount: revoke it "
                   "on the member"});
    }
  }
  return plan;
}

std::vector<Stage> token_rotation_stages(const SharedRotation& rotation, RotationResult& result,
                                         const std::vector<Stage>& agent_stages) {
  const std::string& name = rotation->name;
  const auto stage = [&](std::string title, Decide decide) {
    return Stage{
        .title = std::move(title), .decide = std::move(decide), .limit = rotation->patience};
  };
  const Stage dismiss =
      accounts_stage("Removing the temporary ServiceAccounts", rotation, dismiss_stand_in);
  Stage hand_over = accounts_stage("Switching the control plane to temporary ServiceAccounts",
                                   rotation, hand_to_stand_in);
  // On a failure, delete the temporary ServiceAccounts only if nothing was sent to the control
  // plane. A write that got no answer may still store a temporary token.
  hand_over.undo = [dismiss](const std::vector<Step>& attempted) {
    const bool may_be_stored = std::any_of(attempted.begin(), attempted.end(),
                                           [](const Step& step) { return step.site == k_hub; });
    return may_be_stored ? std::vector<Stage>() : std::vector{dismiss};
  };
  std::vector<Stage> stages = {
      stage("Restoring the ServiceAccount's ClusterRole, if it is missing",
            [rotation](View& view) {
              return provide(view, rotation->repairs, rotation->attachment);
            }),
      accounts_stage("Removing an earlier run's unused temporary ServiceAccounts", rotation,
                     dismiss_stand_in),
      hand_over,
      stage("Storing the connection settings for " + name,
            [rotation](View& view) {
              return store_rotation_route(view, rotation->name, rotation->route.after);
            }),
      accounts_stage("Recreating the ServiceAccounts", rotation, replace_account),
      stage("Checking which credentials have changed",
            [rotation, &result](View& view) { return record_renewal(view, *rotation, result); }),
      dismiss};
  stages.insert(stages.end(), agent_stages.begin(), agent_stages.end());
  if (rotation->wait > 0s) {
    stages.push_back(stage(
        "Waiting for " + name + " to be Ready, and to refuse the old tokens",
        [rotation](View& view) {
          const Hint hint =
              rotation->cluster.mode == SyncMode::push
                  ? "check that the control plane can reach " + rotation->route.after.server
                  : hints::with_member("doctor", rotation->name);
          return await_ready(view, rotation->name, hint).merge(await_revocation(view, *rotation));
        }));
    stages.back().limit = rotation->wait;
  }
  return stages;
}

/// The phases for a pull member whose tokens cannot be rotated. Its certificate may be about to
/// expire, so the certificate is still rotated, and the refusal is reported afterwards.
std::vector<Stage> without_tokens(std::vector<Stage> stages, Error refusal, Duration patience) {
  refusal.kind = ErrorKind::failed;
  refusal.cause = "only the agent's certificate is renewed: " + refusal.cause;
  stages.push_back({.title = "Renewing the tokens",
                    .decide = [refusal](View&) { return Plan::failing(refusal); },
                    .limit = patience});
  return stages;
}

}  // namespace

Plan plan_token_rotation(View& view, const RotationSubject& subject, RotationResult& result,
                         const std::vector<Stage>& agent_stages) {
  Plan plan;
  TokenRotation rotation{subject};
  survey_accounts(view, plan, rotation);
  check_rotation_powers(view, plan, rotation);
  const RenewedAccount& main = rotation.accounts.front();
  const std::string stored_ca = secret_value(view, plan, k_hub, main.stored, "caBundle");
  std::string reported_ca;
  // One of the two is there even while the account is being made again.
  for (const std::string& name : {main.stand_in.token.name, main.account.name}) {
    reported_ca = merge_bundles(
        secret_value(view, plan, subject.site, {kinds::k_secret, main.account.ns, name}, "ca.crt"),
        reported_ca);
  }
  const auto route = plan.is_settled()
                         ? choose_rotation_route(view, plan, subject, stored_ca, reported_ca)
                         : std::nullopt;
  if (!route) {
    return plan;
  }
  rotation.route = *route;
  Plan check;
  if (!main.is_impersonator) {
    check_old_token(view, check, rotation);
  }
  if (!agent_stages.empty() && !check.failures.empty() &&
      check.failures.front().kind == ErrorKind::refused) {
    plan.then = without_tokens(agent_stages, check.failures.front(), subject.patience);
    return plan;
  }
  plan.merge(std::move(check));
  plan.then =
      token_rotation_stages(std::make_shared<const TokenRotation>(rotation), result, agent_stages);
  return plan;
}

}  // namespace core
