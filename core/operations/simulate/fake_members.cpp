#include "core/operations/simulate/fake_members.hpp"

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/execution/work_status.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/data.hpp"
#include "core/removal/volume_report.hpp"
#include "core/works/desired_work.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

/// Describes what recreating the deleted object does not restore. Empty if nothing is lost.
std::string harm_of_deleting(const Object& work, const Object& manifest) {
  const std::string kind =
      ResourceType{manifest.text("apiVersion")}.group() + "/" + manifest.text("kind");
  if (kind == "/Service" && manifest.text("spec.type") == "LoadBalancer") {
    return "its load balancer is released, and its address with it";
  }
  if (kind == "/Namespace") {
    return "everything in it is deleted too";
  }
  if (kind == "apiextensions.k8s.io/CustomResourceDefinition") {
    return "every object of its kind is deleted too";
  }
  const auto volumes = removal::recorded_volumes(work, manifest);
  if (!volumes.is_present()) {
    return "any volume claims that it owns are deleted with it";
  }
  if (!volumes->empty()) {
    return volumes->front() == manifest.ref(volumes->front().type)
               ? "its volume is released, and its data may be deleted"
               : "its volume claims are deleted with it";
  }
  return kind == "batch/Job" ? "a new copy runs the job again" : "";
}

std::string reported_health(const Object& work) {
  const auto statuses = kubeio::items_at(work.json(), "status.manifestStatuses");
  return statuses.empty() ? "Unknown" : kubeio::text_at(*statuses.front(), "health");
}

}  // namespace

OutageMembers::OutageMembers(const OutageSnapshot& snapshot, Duration startup, kubeio::Loop& loop,
                             MemoryServer& hub, OutageTimeline& timeline)
    : m_snapshot(snapshot), m_startup(startup), m_loop(loop), m_hub(hub), m_timeline(timeline) {
  for (const Object& work : hub.list({kinds::k_work})) {
    const auto applied = find_condition(work, k_applied_condition);
    const bool is_for_member = !cluster_of_work(work.ns()).empty();
    // A Work without an Applied condition, as after a rescue, may still have been applied. Assume
    // that it was, unless its dispatching is suspended.
    const bool exists = applied || !read_work(work).suspended;
    m_residents[object_key(work.ns(), work.name())] = {
        .exists = exists,
        .generation = applied ? work.meta().generation : 0,
        .replicas = is_for_member ? read_copy(work).replicas : 0};
  }
}

void OutageMembers::set_working(const std::string& cluster, bool working) {
  if (working) {
    m_working.insert(cluster);
  } else {
    m_working.erase(cluster);
  }
  for (const Object& work : m_hub.list({kinds::k_work, execution_namespace(cluster)})) {
    see_work(work.ref(kinds::k_work));
  }
}

void OutageMembers::see_work(const ObjectRef& ref) {
  const auto work = m_hub.get(ref);
  Resident& resident = m_residents[object_key(ref.ns, ref.name)];
  if (!work) {
    resident.generation = 0;
    resident.is_marked = false;
    return;
  }
  if (!work->annotation(k_stand_in_annotation).empty()) {
    return;
  }
  if (!m_working.contains(cluster_of_work(ref.ns))) {
    if (work->is_terminating() && resident.exists && !std::exchange(resident.is_marked, true)) {
      tell(OutageAction::marked, *work);
    }
  } else if (work->is_terminating()) {
    withdraw_work(*work, resident);
  } else if (!read_work(*work).suspended && resident.generation != work->meta().generation) {
    apply_work(*work, resident);
  }
}

void OutageMembers::tell(OutageAction action, const Object& work) {
  for (const Object& manifest : read_work(work).manifests) {
    m_timeline.add(
        {.action = action,
         .cluster = cluster_of_work(work.ns()),
         .object = describe_manifest(manifest),
         .harm = action == OutageAction::deleted ? harm_of_deleting(work, manifest) : ""});
  }
}

void OutageMembers::withdraw_work(const Object& work, Resident& resident) {
  if (!work.has_finalizer(k_work_finalizer)) {
    return;
  }
  if (resident.exists && read_work(work).preserve) {
    tell(OutageAction::abandoned, work);
  } else if (resident.exists) {
    tell(OutageAction::deleted, work);
    resident = {.was_deleted = true};
  }
  resident.generation = 0;
  Json released = work.json();
  set_finalizer(released, k_work_finalizer, false);
  static_cast<void>(m_hub.write(
      {.verb = Verb::update, .ref = work.ref(kinds::k_work), .body = Object(std::move(released))}));
}

void OutageMembers::apply_work(const Object& work, Resident& resident) {
  const ObjectRef ref = work.ref(kinds::k_work);
  const bool is_new = !std::exchange(resident.exists, true);
  const std::int64_t replicas = read_copy(work).replicas;
  const bool grows = std::exchange(resident.replicas, replicas) < replicas;
  resident.generation = work.meta().generation;
  if (is_new) {
    tell(resident.was_deleted ? OutageAction::recreated : OutageAction::created, work);
  }
  const auto manifests = read_work(work).manifests;
  const auto subject =
      m_snapshot.subjects.find(manifests.empty() ? "" : describe_manifest(manifests.front()));
  const auto startup = subject != m_snapshot.subjects.end() ? subject->second.startup
                                                            : OutageSubject::Startup::instant;
  if (startup == OutageSubject::Startup::instant) {
    report_health(ref, "Healthy");
  } else if (!is_new && !grows && reported_health(work) != "Unknown") {
    report_health(ref, reported_health(work));
  } else {
    report_health(ref, "Unhealthy");
    if (startup == OutageSubject::Startup::gradual) {
      resident.starting = m_loop.after(m_startup, [this, ref, work] {
        tell(OutageAction::healthy, work);
        report_health(ref, "Healthy");
      });
    }
  }
}

void OutageMembers::report_health(const ObjectRef& ref, const std::string& health) {
  const auto work = m_hub.get(ref);
  if (!work) {
    return;
  }
  Json patch;
  patch["status"]["conditions"].push_back({{"type", k_applied_condition},
                                           {"status", "True"},
                                           {"observedGeneration", work->meta().generation}});
  if (const Json& owns = condition_in(work->json()["status"], removal::k_owns_volumes_condition);
      !owns.is_null()) {
    patch["status"]["conditions"].push_back(owns);
  }
  patch["status"]["manifestStatuses"].push_back(StringMap{{"health", health}});
  static_cast<void>(m_hub.write({.verb = Verb::patch,
                                 .ref = ref,
                                 .subresource = "status",
                                 .body = Object(std::move(patch))}));
}

}  // namespace core
