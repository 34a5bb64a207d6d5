#include "core/membership/preflight.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credentials.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

const kubeio::Access k_everything{"*", {{"*/*", "", "*"}}};

bool is_admin(View& view, const Site& site) {
  const auto allowed = view.allowed(site, k_everything);
  return allowed.is_present() && *allowed;
}

Error refusal(const Enrolment& enrolment, std::string cause, Hint next) {
  return {.kind = ErrorKind::refused,
          .cluster = enrolment.name,
          .cause = std::move(cause),
          .next = std::move(next)};
}

/// The command that detaches a conflicting Cluster. It repeats the member kubeconfig that the user
/// gave only if that Cluster is the same member.
Hint rival_detach(const Enrolment& enrolment, const Cluster& rival, const std::string& member_id,
                  const hints::Words& more = {}) {
  if (rival.id == member_id) {
    return hints::detach_as(enrolment.name, rival.name, rival.mode, more);
  }
  return rival.mode == SyncMode::push ? hints::detach_without_member(rival.name, rival.mode, more)
                                      : hints::detach_as("", rival.name, rival.mode, more);
}

bool has_subject(const Object& binding, const Json& wanted) {
  const auto subjects = kubeio::items_at(binding.json(), "subjects");
  return std::any_of(subjects.begin(), subjects.end(), [&](const Json* subject) {
    return kubeio::text_at(*subject, "name") == kubeio::text_at(wanted, "name") &&
           kubeio::text_at(*subject, "namespace") == kubeio::text_at(wanted, "namespace");
  });
}

/// Whether an existing object can be used in place of the one that musterctl would create.
bool would_do(const Need& need, const Object& seen) {
  const auto subjects = kubeio::items_at(need.body.json(), "subjects");
  if (!subjects.empty()) {
    return maker_of(seen) != Maker::other || has_subject(seen, *subjects.front());
  }
  return need.body.text("type").empty() || need.body.text("type") == seen.text("type");
}

Error in_the_way(const Site& site, const ObjectRef& ref) {
  return {.kind = ErrorKind::refused,
          .cluster = site.cluster,
          .object = describe(ref),
          .cause = "it is someone else's, and this cluster needs an object of the same name",
          .next = "remove it, or choose another cluster name or namespace"};
}

/// Reports a Cluster that already has the member's name or ID, or waits for it if it is
/// terminating.
void check_rival(View& view, Plan& plan, const Enrolment& enrolment, const Cluster& rival,
                 const std::string& member_id) {
  const ObjectRef ref = rival.object.ref(kinds::k_cluster);
  if (rival.object.is_terminating()) {
    if (!view.get(k_hub, ref, Keep::current).is_absent()) {
      plan.merge(Plan::waiting(
          {.cluster = k_hub.cluster,
           .object = describe(ref),
           .cause = "it is still being deleted",
           .next = "finish that first: " + rival_detach(enrolment, rival, member_id)}));
    }
  } else if (rival.name != enrolment.name) {
    plan.failures.push_back(
        refusal(enrolment,
                fmt::format("this cluster (ID {}) is already attached, as the {} member {}",
                            member_id, kubeio::lower_case(mode_name(rival.mode)), rival.name),
                "check the member's kubeconfig; to rename it, first run: " +
                    rival_detach(enrolment, rival, member_id, {"--keep-workloads"})));
  } else if (rival.id != member_id) {
    plan.failures.push_back(refusal(enrolment,
                                    fmt::format("the name is taken: Cluster {} is another cluster "
                                                "(ID {}, at {}), and this one's ID is {}",
                                                rival.name, rival.id, rival.endpoint, member_id),
                                    "choose another name, or check the member's kubeconfig"));
  } else {
    plan.failures.push_back(
        refusal(enrolment,
                fmt::format("it is already attached: Cluster {} is a {} member", rival.name,
                            kubeio::lower_case(mode_name(rival.mode))),
                "to change its mode, first run: " +
                    rival_detach(enrolment, rival, member_id, {"--keep-workloads"})));
  }
}

/// Checks that the Secrets for the member's tokens are free to use. A Secret of that name may be
/// unrelated, or even belong to another cluster: `a-impersonator` is both a valid cluster name and
/// the name of the impersonator Secret of the cluster `a`.
void check_stored_secrets(View& view, Plan& plan, const Enrolment& enrolment,
                          const Objects& clusters) {
  const CredentialRefs refs(enrolment.name, enrolment.ns);
  for (const ObjectRef& ref : {refs.stored, refs.stored_impersonator}) {
    const auto secret = view.get(k_hub, ref, Keep::once);
    const auto uses_it = [&](const Object& object) {
      const auto is_it = [&](const Json& named) {
        return named["name"].text() == ref.name && named["namespace"].text() == ref.ns;
      };
      const Json& spec = object.json()["spec"];
      return object.name() != enrolment.name &&
             (is_it(spec["secretRef"]) || is_it(spec["impersonatorSecretRef"]));
    };
    if (secret.is_present() && (!is_stored_credential(*secret) ||
                                std::any_of(clusters.begin(), clusters.end(), uses_it))) {
      plan.failures.push_back(in_the_way(k_hub, ref));
    }
  }
}

}  // namespace

void check_permissions(View& view, Plan& plan, const Site& site,
                       const std::vector<kubeio::Access>& wanted) {
  // For an administrator one access review is enough. If access reviews fail, the check is skipped,
  // and a missing permission shows up when the write is refused.
  if (const auto all = view.allowed(site, k_everything); !all.is_present() || *all) {
    return;
  }
  std::vector<std::string> missing;
  for (const auto& access : wanted) {
    const auto allowed = view.allowed(site, access);
    const auto what = fmt::format("{} {}{}", access.verb, access.ref.type.plural,
                                  access.ref.ns.empty() ? "" : " in " + access.ref.ns);
    if (allowed.is_present() && !*allowed && !kubeio::contains(missing, what)) {
      missing.push_back(what);
    }
  }
  if (!missing.empty()) {
    plan.failures.push_back(
        {.cluster = site.cluster,
         .cause = "these credentials lack permission to " + kubeio::join(missing, ", "),
         .next = "use an administrator's kubeconfig, or grant these permissions"});
  }
}

std::optional<std::string> check_site(View& view, Plan& plan, const Site& site,
                                      const std::vector<Need>& needs,
                                      std::vector<kubeio::Access> further) {
  const auto id = cluster_id(view, site);
  for (const Need& need : needs) {
    const auto seen = view.get(site, need.ref(), Keep::once);
    further.push_back({"get", need.ref()});
    if (!seen.is_present()) {
      further.push_back({"create", {need.type, need.body.ns()}});
    } else if (!would_do(need, *seen)) {
      plan.failures.push_back(in_the_way(site, need.ref()));
    }
    // To create and bind a role, a user needs either all the permissions in the role, or the verbs
    // "escalate" and "bind".
    if (!seen.is_present() && need.type == kinds::k_cluster_role && !is_admin(view, site)) {
      further.push_back({"escalate", {need.type}});
      further.push_back({"bind", need.ref()});
    }
  }
  check_permissions(view, plan, site, further);
  if (id.is_unknown()) {
    plan.require(id.unknown());
    return std::nullopt;
  }
  return *id;
}

std::optional<Identity> check_identity(View& view, Plan& plan, const Enrolment& enrolment,
                                       const std::optional<std::string>& member_id,
                                       const std::optional<std::string>& hub_id) {
  const auto clusters = view.list(k_hub, {kinds::k_cluster}, Keep::once);
  if (!hub_id) {
    return std::nullopt;
  }
  if (member_id == hub_id) {
    plan.failures.push_back(refusal(
        enrolment,
        "the member's kubeconfig leads to the control plane itself, which cannot be its own member",
        fmt::format("name the member's kubeconfig with {}",
                    enrolment.mode == SyncMode::push ? "--cluster-kubeconfig and --cluster-context"
                                                     : "--kubeconfig and --context")));
    return std::nullopt;
  }
  if (clusters.is_unknown()) {
    plan.require(explain_hub_failure(clusters.unknown()));
    return std::nullopt;
  }
  check_stored_secrets(view, plan, enrolment, *clusters);
  if (!member_id) {
    return std::nullopt;
  }
  Identity identity{{*hub_id, enrolment.name}, *member_id};
  for (const Object& object : *clusters) {
    const bool same_name = object.name() == enrolment.name;
    if (!same_name && member_id_of(object) != *member_id) {
      continue;
    }
    Cluster other = read_cluster(object);
    const auto expected = expected_id(view, other, *member_id);
    if (expected.is_unknown()) {
      plan.require(expected.unknown());
      return std::nullopt;
    }
    other.id = *expected;
    if (same_name && other.id == *member_id && other.mode == enrolment.mode &&
        !object.is_terminating()) {
      identity.cluster = other;
      identity.attachment.unrecorded = !serves(object, identity.attachment);
    } else {
      check_rival(view, plan, enrolment, other, *member_id);
    }
  }
  return identity;
}

Unknown explain_hub_failure(Unknown unknown) {
  if (unknown.error.reason == kubeio::k_no_such_api) {
    unknown.error.object.clear();
    unknown.error.cause = "it is not a Karmada control plane: it does not serve Karmada's APIs";
    unknown.error.next =
        "check the control plane's kubeconfig and context; a bare API server needs: " +
        hints::musterctl({"install-apis"});
  }
  return unknown;
}

}  // namespace core
