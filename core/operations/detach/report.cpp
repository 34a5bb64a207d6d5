#include "core/operations/detach/report.hpp"

#include <algorithm>
#include <map>

#include "core/controllers/execution/delete_resources.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_object.hpp"
#include "core/membership/credentials.hpp"
#include "core/operations/detach/unchecked.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

using removal::JudgedWork;

Hint reset_hint(const Departure& departure) {
  return "to remove these from the member: " +
         hints::reset(departure.name,
                      departure.is_recorded
                          ? hints::Words{"--control-plane", departure.attachment.control_plane}
                          : hints::Words());
}

void note_kept(Plan& plan, const Departure& departure, const JudgedWork& judged,
               const Object& copy) {
  const bool is_for_volumes = judged.verdict.root() == removal::Reason::volumes;
  Hint next;
  if (stays_on_record(departure, judged)) {
    next = is_for_volumes
               ? "to delete it too, run the detach again with --delete-volumes"
               : "to check it again, and delete it if that is safe: " + departure.finish_command;
  }
  plan.notes.push_back({Note::Kind::kept, departure.name, describe_manifest(copy),
                        judged.verdict.why(), std::move(next)});
}

void note_retained(Plan& plan, const Departure& departure, const JudgedWork& judged) {
  for (const ObjectRef& claim : judged.retained) {
    plan.notes.push_back({Note::Kind::kept, departure.name, describe(claim),
                          describe_manifest(judged.work.manifests.front()) +
                              " retains its claims when it is deleted"});
  }
}

void report_not_kept(Plan& plan, const Departure& departure, const Object& copy,
                     const std::string& cause) {
  if (departure.keeps_workloads) {
    plan.failures.push_back({.cluster = departure.name,
                             .object = describe_manifest(copy),
                             .cause = cause,
                             .next = "check which workloads are left on the member"});
  } else {
    plan.notes.push_back({Note::Kind::warning, departure.name, describe_manifest(copy), cause});
  }
}

/// Whether `live` is the member object that the verdict was about. If the preflight could not read
/// that object, `copy` is only its manifest and has no UID, and an unrelated object may have the
/// same name.
bool is_same_copy(const Departure& departure, const JudgedWork& judged, const Object& copy,
                  const Object& live) {
  if (!copy.uid().empty()) {
    return copy.uid() == live.uid();
  }
  return is_managed_by(live, judged.work) || !live.label(unchecked_label(departure.name)).empty() ||
         (!stays_on_record(departure, judged) && may_be_applied(judged.work));
}

/// Sets or clears the unchecked label on a member object that stays.
void keep_record(Plan& plan, const Departure& departure, const JudgedWork& judged,
                 const ResourceType& type, const Object& live) {
  const std::string label = unchecked_label(departure.name);
  const std::string& id = departure.attachment.control_plane;
  const bool is_wanted = stays_on_record(departure, judged);
  if (is_wanted != (live.label(label) == id)) {
    Json patch;
    patch["metadata"]["labels"][label] = is_wanted ? Json(id) : Json();
    plan.steps.push_back(steps::optional(
        steps::patch(*departure.reach, type, live, patch,
                     is_wanted ? "so that a later run can find it by this label and check it"
                               : "it has been checked, and stays")));
  }
}

}  // namespace

Plan report_kept_on_member(View& view, const Departure& departure) {
  Plan plan;
  for (const auto& [name, judged] : departure.judged) {
    if (judged.verdict.allows()) {
      note_retained(plan, departure, judged);
      continue;
    }
    for (const Object& copy : judged.copies) {
      const auto found = find_in_any_version(view, *departure.reach, copy, departure.keep_copies());
      if (found.is_pending()) {
        plan.await(found.unknown());
      } else if (found.is_unknown()) {
        plan.notes.push_back(
            {Note::Kind::remains, departure.name, describe_manifest(copy),
             "it was not deleted, and cannot be read: " + found.unknown().error.cause});
      } else if (found.is_present() && found->live && !found->live->is_terminating() &&
                 is_same_copy(departure, judged, copy, *found->live)) {
        note_kept(plan, departure, judged, copy);
        keep_record(plan, departure, judged, found->ref.type, *found->live);
      } else if (!copy.uid().empty()) {
        report_not_kept(plan, departure, copy,
                        "it should have been kept, but someone else has deleted it");
      }
    }
  }
  return plan;
}

Plan report_kept_from_works(View& view, const Departure& departure) {
  const auto works = view.list(k_hub, departure.works_query(), Keep::current);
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
  for (const auto& [name, judged] : departure.judged) {
    if (departure.is_lost && judged.verdict.root() != removal::Reason::preserved) {
      note_stranded(plan, departure, judged);
    } else if (judged.verdict.allows()) {
      note_retained(plan, departure, judged);
    } else {
      for (const Object& copy : judged.copies) {
        if (preserving.contains(name) || departure.is_lost) {
          note_kept(plan, departure, judged, copy);
        } else {
          report_not_kept(plan, departure, copy,
                          "it should have been kept, but may be gone, since someone else deleted "
                          "its Work first");
        }
      }
    }
  }
  return plan;
}

void note_stranded(Plan& plan, const Departure& departure, const JudgedWork& judged) {
  for (const Object& copy : judged.copies) {
    Note note{Note::Kind::remains, departure.name, describe_manifest(copy),
              "it was propagated, and may still be on the member"};
    if (!judged.verdict.allows()) {
      note.reason += "; check it before you delete it, since " + judged.verdict.why();
    } else if (!is_impersonators(judged.work)) {
      note.next = hints::kubectl(departure.name, "delete",
                                 copy.ref({copy.text("apiVersion"), copy.text("kind")}));
    }
    plan.notes.push_back(std::move(note));
  }
  if (judged.verdict.allows()) {
    note_retained(plan, departure, judged);
  }
}

void note_credentials(Plan& plan, const Departure& departure) {
  const CredentialRefs refs(departure.name, departure.cluster_namespace);
  std::vector<ObjectRef> left = {refs.binding,
                                 refs.role,
                                 refs.account,
                                 refs.token,
                                 refs.impersonator,
                                 refs.impersonator_token,
                                 {kinds::k_namespace, "", departure.cluster_namespace}};
  if (departure.mode == SyncMode::pull) {
    const auto& ns = departure.agent_namespace;
    left.insert(left.begin(), {{kinds::k_deployment, ns, k_agent_name},
                               {kinds::k_secret, ns, k_agent_kubeconfig},
                               {kinds::k_service_account, ns, k_agent_account},
                               {kinds::k_cluster_role_binding, "", k_agent_name},
                               {kinds::k_cluster_role, "", k_agent_name}});
  }
  plan.notes.push_back(
      {Note::Kind::warning, departure.name, "",
       "this command cannot reach the member to clean it up: " + departure.out_of_reach});
  for (const ObjectRef& ref : left) {
    plan.notes.push_back({Note::Kind::remains, departure.name, describe(ref),
                          "it may still be on the member", reset_hint(departure)});
  }
}

void offer_reset(std::vector<Note>& notes, const Departure& departure) {
  std::set<std::string> credentials;
  for (const Holding& holding : departure.on_member.items) {
    if (holding.ref.type != kinds::k_namespace) {
      credentials.insert(describe(holding.ref));
    }
  }
  for (const Agent& agent : departure.agents) {
    credentials.insert(describe(agent.deployment.ref(kinds::k_deployment)));
  }
  for (Note& note : notes) {
    if (note.kind == Note::Kind::remains && note.cluster == departure.name &&
        credentials.contains(note.object)) {
      note.next = reset_hint(departure);
    }
  }
}

}  // namespace core
