#include "core/operations/detach/report.hpp"

#include <set>
#include <utility>

#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_object.hpp"
#include "core/membership/credentials.hpp"
#include "core/operations/detach/unchecked.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

using removal::JudgedWork;

Hint reset_hint(const DetachState& state) {
  return "to remove these from the member: " +
         hints::reset(state.name, state.is_recorded ? hints::Words{"--control-plane",
                                                                   state.attachment.control_plane}
                                                    : hints::Words());
}

void note_kept(Plan& plan, const DetachState& state, const JudgedWork& judged, const Object& copy) {
  const bool is_for_volumes = judged.verdict.root() == removal::Reason::volumes;
  Hint next;
  if (needs_unchecked_label(state, judged)) {
    next = is_for_volumes
               ? "to delete it too, run the detach again with --delete-volumes"
               : "to check it again, and delete it if that is safe: " + state.finish_command;
  }
  plan.notes.push_back({Note::Kind::kept, state.name, describe_manifest(copy), judged.verdict.why(),
                        std::move(next)});
}

void note_retained(Plan& plan, const DetachState& state, const JudgedWork& judged) {
  for (const ObjectRef& claim : judged.retained) {
    plan.notes.push_back({Note::Kind::kept, state.name, describe(claim),
                          describe_manifest(judged.work.manifests.front()) +
                              " retains its claims when it is deleted"});
  }
}

void report_not_kept(Plan& plan, const DetachState& state, const Object& copy,
                     const std::string& cause) {
  if (state.keeps_workloads) {
    plan.failures.push_back({.cluster = state.name,
                             .object = describe_manifest(copy),
                             .cause = cause,
                             .next = "check which workloads are left on the member"});
  } else {
    plan.notes.push_back({Note::Kind::warning, state.name, describe_manifest(copy), cause});
  }
}

/// Whether `live` is the member object that the verdict was about. If the preflight could not read
/// that object, `copy` is only its manifest and has no UID, and an unrelated object may have the
/// same name.
bool is_same_copy(const DetachState& state, const JudgedWork& judged, const Object& copy,
                  const Object& live) {
  if (!copy.uid().empty()) {
    return copy.uid() == live.uid();
  }
  return is_managed_by(live, judged.work) || !live.label(unchecked_label(state.name)).empty() ||
         (!needs_unchecked_label(state, judged) && may_be_applied(judged.work));
}

/// Sets or clears the unchecked label on a member object that stays.
void update_unchecked_label(Plan& plan, const DetachState& state, const JudgedWork& judged,
                            const ResourceType& type, const Object& live) {
  const std::string label = unchecked_label(state.name);
  const std::string& id = state.attachment.control_plane;
  const bool is_wanted = needs_unchecked_label(state, judged);
  if (is_wanted != (live.label(label) == id)) {
    Json patch;
    patch["metadata"]["labels"][label] = is_wanted ? Json(id) : Json();
    plan.steps.push_back(steps::optional(
        steps::patch(*state.reachable_member, type, live, patch,
                     is_wanted ? "so that a later run can find it by this label and check it"
                               : "it has been checked, and stays")));
  }
}

}  // namespace

Plan report_kept_on_member(View& view, const DetachState& state) {
  Plan plan;
  for (const auto& [name, judged] : state.judged) {
    if (judged.verdict.allows()) {
      note_retained(plan, state, judged);
      continue;
    }
    for (const Object& copy : judged.copies) {
      const auto found =
          find_in_any_version(view, *state.reachable_member, copy, state.member_read_mode());
      if (found.is_pending()) {
        plan.await(found.unknown());
      } else if (found.is_unknown()) {
        plan.notes.push_back(
            {Note::Kind::remains, state.name, describe_manifest(copy),
             "it was not deleted, and cannot be read: " + found.unknown().error.cause});
      } else if (is_active(found) && is_same_copy(state, judged, copy, *found->live)) {
        note_kept(plan, state, judged, copy);
        update_unchecked_label(plan, state, judged, found->ref.type, *found->live);
      } else if (!copy.uid().empty()) {
        report_not_kept(plan, state, copy,
                        "it should have been kept, but someone else has deleted it");
      }
    }
  }
  return plan;
}

Plan report_kept_from_works(View& view, const DetachState& state) {
  const auto works = view.list(k_control_plane, state.works_query(), ReadMode::watch);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  std::set<std::string> preserving;
  for (const Object& work : *works) {
    if (read_work(work).preserve && work.annotation(k_preserved_late_annotation).empty()) {
      preserving.insert(work.name());
    }
  }
  Plan plan;
  for (const auto& [name, judged] : state.judged) {
    if (state.is_lost && judged.verdict.root() != removal::Reason::preserved) {
      note_left_on_member(plan, state, judged);
    } else if (judged.verdict.allows()) {
      note_retained(plan, state, judged);
    } else {
      for (const Object& copy : judged.copies) {
        if (preserving.contains(name) || state.is_lost) {
          note_kept(plan, state, judged, copy);
        } else {
          report_not_kept(plan, state, copy,
                          "it should have been kept, but may be gone, since someone else deleted "
                          "its Work first");
        }
      }
    }
  }
  return plan;
}

void note_left_on_member(Plan& plan, const DetachState& state, const JudgedWork& judged) {
  for (const Object& copy : judged.copies) {
    Note note{Note::Kind::remains, state.name, describe_manifest(copy),
              "it was propagated, and may still be on the member"};
    if (!judged.verdict.allows()) {
      note.reason += "; check it before you delete it, since " + judged.verdict.why();
    } else if (!is_impersonator_work(judged.work)) {
      note.next = hints::kubectl(state.name, "delete",
                                 copy.ref({copy.text("apiVersion"), copy.text("kind")}));
    }
    plan.notes.push_back(std::move(note));
  }
  if (judged.verdict.allows()) {
    note_retained(plan, state, judged);
  }
}

void note_credentials(Plan& plan, const DetachState& state) {
  if (state.is_invitation_unused) {
    plan.notes.push_back(
        {Note::Kind::warning, state.name, "",
         "no agent has used its invitation, so the member should have nothing to remove",
         "if the manifests were applied all the same: " +
             hints::reset(state.name, {"--control-plane", state.attachment.control_plane})});
    return;
  }
  const auto& invitation = state.invitation;
  const std::string& ns = invitation && !invitation->agent_namespace.empty()
                              ? invitation->agent_namespace
                              : state.agent_namespace;
  if (invitation) {
    plan.notes.push_back({Note::Kind::warning, state.name,
                          describe(ObjectRef{kinds::k_deployment, ns, k_agent_name}),
                          "it comes from an invitation, so a GitOps tool may bring it back",
                          "remove the agent's manifests from git, if they are there"});
  }
  const CredentialRefs refs(state.name, state.cluster_namespace);
  std::vector<ObjectRef> left = {refs.binding,
                                 refs.role,
                                 refs.account,
                                 refs.token,
                                 refs.impersonator,
                                 refs.impersonator_token,
                                 {kinds::k_namespace, "", state.cluster_namespace}};
  if (state.mode == SyncMode::pull) {
    const std::string role_name = invitation ? invited_member_role(ns) : k_agent_name;
    left.insert(left.begin(), {{kinds::k_deployment, ns, k_agent_name},
                               {kinds::k_secret, ns, k_agent_kubeconfig},
                               {kinds::k_service_account, ns, k_agent_account},
                               {kinds::k_cluster_role_binding, "", role_name},
                               {kinds::k_cluster_role, "", role_name}});
  }
  if (invitation && !invitation->labels.empty()) {
    left.push_back({kinds::k_job, ns, k_labelling_job_prefix + std::string("*")});
  }
  plan.notes.push_back(
      {Note::Kind::warning, state.name, "",
       "this command cannot reach the member to clean it up: " + state.unreachable_reason});
  for (const ObjectRef& ref : left) {
    plan.notes.push_back({Note::Kind::remains, state.name, describe(ref),
                          "it may still be on the member", reset_hint(state)});
  }
}

void offer_reset(std::vector<Note>& notes, const DetachState& state) {
  std::set<std::string> credentials;
  for (const OwnedObject& owned_object : state.on_member.items) {
    if (owned_object.ref.type != kinds::k_namespace) {
      credentials.insert(describe(owned_object.ref));
    }
  }
  for (const Agent& agent : state.agents) {
    credentials.insert(describe(agent.deployment.ref(kinds::k_deployment)));
  }
  for (Note& note : notes) {
    if (note.kind == Note::Kind::remains && note.cluster == state.name &&
        credentials.contains(note.object)) {
      note.next = reset_hint(state);
    }
  }
}

}  // namespace core
