#include "core/membership/preflight.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/served_type.hpp"
#include "core/membership/credentials.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

const kubeio::Access k_everything{"*", {{"*/*", "", "*"}}};

bool is_admin(View& view, const Endpoint& endpoint) {
  const auto allowed = view.allowed(endpoint, k_everything);
  return allowed.is_present() && *allowed;
}

Error refusal(const ClusterRegisterOptions& options, std::string cause, Hint next) {
  return {.kind = ErrorKind::refused,
          .cluster = options.name,
          .cause = std::move(cause),
          .next = std::move(next)};
}

/// The command that detaches a conflicting Cluster. It repeats the member kubeconfig that the user
/// gave only if that Cluster is the same member.
Hint detach_conflicting_hint(const ClusterRegisterOptions& options, const Cluster& conflicting,
                             const std::string& member_id, const hints::Words& more = {}) {
  if (conflicting.id == member_id) {
    return hints::detach_as(options.name, conflicting.name, conflicting.mode, more);
  }
  return conflicting.mode == SyncMode::push
             ? hints::detach_without_member(conflicting.name, conflicting.mode, more)
             : hints::detach_as("", conflicting.name, conflicting.mode, more);
}

bool has_subject(const Object& binding, const Json& wanted) {
  const auto subjects = items_at(binding.json(), "subjects");
  return std::any_of(subjects.begin(), subjects.end(), [&](const Json* subject) {
    return text_at(*subject, "name") == text_at(wanted, "name") &&
           text_at(*subject, "namespace") == text_at(wanted, "namespace");
  });
}

/// Whether an existing object can be used in place of the one that musterctl would create.
bool is_usable_instead(const DesiredObject& desired, const Object& seen) {
  const auto subjects = items_at(desired.body.json(), "subjects");
  if (!subjects.empty()) {
    return creator_of(seen) != Creator::other || has_subject(seen, *subjects.front());
  }
  return desired.body.text("type").empty() || desired.body.text("type") == seen.text("type");
}

Error name_conflict(const Endpoint& endpoint, const ObjectRef& ref) {
  return {.kind = ErrorKind::refused,
          .cluster = endpoint.cluster,
          .object = describe(ref),
          .cause = "it is someone else's, and this cluster needs an object of the same name",
          .next = "remove it, or choose another cluster name or namespace"};
}

/// Reports a Cluster that already has the member's name or ID, or waits for it if it is
/// terminating.
void check_conflicting_cluster(View& view, Plan& plan, const ClusterRegisterOptions& options,
                               const Cluster& conflicting, const std::string& member_id) {
  const ObjectRef ref = conflicting.object.ref(kinds::k_cluster);
  if (conflicting.object.is_terminating()) {
    if (!view.get(k_control_plane, ref, ReadMode::watch).is_absent()) {
      plan.merge(Plan::waiting({.cluster = k_control_plane.cluster,
                                .object = describe(ref),
                                .cause = "it is still being deleted",
                                .next = "finish that first: " +
                                        detach_conflicting_hint(options, conflicting, member_id)}));
    }
  } else if (conflicting.name != options.name) {
    plan.failures.push_back(refusal(
        options,
        fmt::format("this cluster (ID {}) is already attached, as the {} member {}", member_id,
                    kubeio::lower_case(mode_name(conflicting.mode)), conflicting.name),
        "check the member's kubeconfig; to rename it, first run: " +
            detach_conflicting_hint(options, conflicting, member_id, {"--keep-workloads"})));
  } else if (conflicting.id != member_id) {
    plan.failures.push_back(
        refusal(options,
                fmt::format("the name is taken: Cluster {} is another cluster "
                            "(ID {}, at {}), and this one's ID is {}",
                            conflicting.name, conflicting.id, conflicting.api_endpoint, member_id),
                "choose another name, or check the member's kubeconfig"));
  } else {
    plan.failures.push_back(refusal(
        options,
        fmt::format("it is already attached: Cluster {} is a {} member", conflicting.name,
                    kubeio::lower_case(mode_name(conflicting.mode))),
        "to change its mode, first run: " +
            detach_conflicting_hint(options, conflicting, member_id, {"--keep-workloads"})));
  }
}

}  // namespace

void check_stored_secrets(View& view, Plan& plan, const ClusterRegisterOptions& options,
                          const Objects& clusters) {
  const CredentialRefs refs(options.name, options.ns);
  for (const ObjectRef& ref : {refs.stored, refs.stored_impersonator}) {
    const auto secret = view.get(k_control_plane, ref, ReadMode::once);
    const auto uses_it = [&](const Object& object) {
      const auto is_it = [&](const Json& named) {
        return named["name"].text() == ref.name && named["namespace"].text() == ref.ns;
      };
      const Json& spec = object.json()["spec"];
      return object.name() != options.name &&
             (is_it(spec["secretRef"]) || is_it(spec["impersonatorSecretRef"]));
    };
    if (secret.is_present() && (!is_stored_credential(*secret) ||
                                std::any_of(clusters.begin(), clusters.end(), uses_it))) {
      plan.failures.push_back(name_conflict(k_control_plane, ref));
    }
  }
}

void check_permissions(View& view, Plan& plan, const Endpoint& endpoint,
                       const std::vector<kubeio::Access>& wanted) {
  // For an administrator one access review is enough. If access reviews fail, the check is skipped,
  // and a missing permission shows up when the write is refused.
  if (const auto all = view.allowed(endpoint, k_everything); !all.is_present() || *all) {
    return;
  }
  std::vector<std::string> missing;
  for (const auto& access : wanted) {
    const auto allowed = view.allowed(endpoint, access);
    const auto what = fmt::format("{} {}{}", access.verb, access.ref.type.plural,
                                  access.ref.ns.empty() ? "" : " in " + access.ref.ns);
    if (allowed.is_present() && !*allowed && !kubeio::contains(missing, what)) {
      missing.push_back(what);
    }
  }
  if (!missing.empty()) {
    plan.failures.push_back(
        {.cluster = endpoint.cluster,
         .cause = "these credentials lack permission to " + kubeio::join(missing, ", "),
         .next = "use an administrator's kubeconfig, or grant these permissions"});
  }
}

std::optional<std::string> check_endpoint(View& view, Plan& plan, const Endpoint& endpoint,
                                          const std::vector<DesiredObject>& desired_objects,
                                          std::vector<kubeio::Access> further) {
  const auto id = cluster_id(view, endpoint);
  for (const DesiredObject& desired : desired_objects) {
    const auto seen = view.get(endpoint, desired.ref(), ReadMode::once);
    further.push_back({"get", desired.ref()});
    if (!seen.is_present()) {
      further.push_back({"create", {desired.type, desired.body.ns()}});
    } else if (!is_usable_instead(desired, *seen)) {
      plan.failures.push_back(name_conflict(endpoint, desired.ref()));
    }
    // To create and bind a role, a user needs either all the permissions in the role, or the verbs
    // "escalate" and "bind".
    if (!seen.is_present() && desired.type == kinds::k_cluster_role && !is_admin(view, endpoint)) {
      further.push_back({"escalate", {desired.type}});
      further.push_back({"bind", desired.ref()});
    }
  }
  check_permissions(view, plan, endpoint, further);
  if (id.is_unknown()) {
    plan.require(id.unknown());
    return std::nullopt;
  }
  return *id;
}

std::optional<MemberIdentity> check_identity(View& view, Plan& plan,
                                             const ClusterRegisterOptions& options,
                                             const std::optional<std::string>& member_id,
                                             const std::optional<std::string>& control_plane_id) {
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, ReadMode::once);
  if (!control_plane_id) {
    return std::nullopt;
  }
  if (member_id == control_plane_id) {
    plan.failures.push_back(refusal(
        options,
        "the member's kubeconfig leads to the control plane itself, which cannot be its own member",
        fmt::format("name the member's kubeconfig with {}",
                    options.mode == SyncMode::push ? "--cluster-kubeconfig and --cluster-context"
                                                   : "--kubeconfig and --context")));
    return std::nullopt;
  }
  if (clusters.is_unknown()) {
    plan.require(explain_control_plane_failure(clusters.unknown()));
    return std::nullopt;
  }
  check_stored_secrets(view, plan, options, *clusters);
  if (!member_id) {
    return std::nullopt;
  }
  MemberIdentity identity{{*control_plane_id, options.name}, *member_id};
  for (const Object& object : *clusters) {
    const bool same_name = object.name() == options.name;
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
    if (same_name && other.id == *member_id && other.mode == options.mode &&
        !object.is_terminating()) {
      identity.cluster = other;
      identity.attachment.unrecorded = !serves(object, identity.attachment);
    } else {
      check_conflicting_cluster(view, plan, options, other, *member_id);
    }
  }
  return identity;
}

Error not_a_control_plane(Error error) {
  error.object.clear();
  error.cause = "it is not a Karmada control plane: it does not serve Karmada's APIs";
  error.next = "check the control plane's kubeconfig and context; a bare API server needs: " +
               hints::musterctl({"install-apis"});
  return error;
}

Unknown explain_control_plane_failure(Unknown unknown) {
  if (is_unserved(unknown)) {
    unknown.error = not_a_control_plane(unknown.error);
  }
  return unknown;
}

}  // namespace core
