#include "core/operations/simulate/fake_members.hpp"

#include <utility>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/data.hpp"
#include "core/removal/volume_report.hpp"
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
  const Json& status = manifest_status(work);
  return status.is_null() ? "Unknown" : text_at(status, "health");
}

}  // namespace

FakeMembers::FakeMembers(const OutageSnapshot& snapshot, Duration startup, kubeio::Loop& loop,
                         MemoryServer& control_plane, OutageTimeline& timeline)
    : m_snapshot(snapshot),
      m_startup(startup),
      m_loop(loop),
      m_control_plane(control_plane),
      m_timeline(timeline) {
  for (const Object& work : control_plane.list({kinds::k_work})) {
    const auto applied = find_condition(work, k_applied_condition);
    const bool is_for_member = !cluster_of_work(work.ns()).empty();
    // A Work without an Applied condition, as after a rescue, may still have been applied. Assume
    // that it was, unless its dispatching is suspended.
    const bool exists = applied || !read_work(work).suspended;
    m_objects[object_key(work.ns(), work.name())] = {
        .exists = exists,
        .generation = applied ? work.meta().generation : 0,
        .replicas = is_for_member ? summarise_work(work).replicas : 0};
  }
}

void FakeMembers::set_working(const std::string& cluster, bool working) {
  if (working) {
    m_working.insert(cluster);
  } else {
    m_working.erase(cluster);
  }
  for (const Object& work : m_control_plane.list({kinds::k_work, execution_namespace(cluster)})) {
    on_work_changed(work.ref(kinds::k_work));
  }
}

void FakeMembers::on_work_changed(const ObjectRef& ref) {
  const auto work = m_control_plane.get(ref);
  FakeObject& object_state = m_objects[object_key(ref.ns, ref.name)];
  if (!work) {
    object_state.generation = 0;
    object_state.is_work_terminating = false;
    return;
  }
  if (is_temporary_work(*work)) {
    return;
  }
  if (!m_working.contains(cluster_of_work(ref.ns))) {
    if (work->is_terminating() && object_state.exists &&
        !std::exchange(object_state.is_work_terminating, true)) {
      add_to_timeline(OutageAction::marked, *work);
    }
  } else if (work->is_terminating()) {
    finalize_work(*work, object_state);
  } else if (!read_work(*work).suspended && object_state.generation != work->meta().generation) {
    apply_work(*work, object_state);
  }
}

void FakeMembers::add_to_timeline(OutageAction action, const Object& work) {
  for (const Object& manifest : read_work(work).manifests) {
    m_timeline.add(
        {.action = action,
         .cluster = cluster_of_work(work.ns()),
         .object = describe_manifest(manifest),
         .harm = action == OutageAction::deleted ? harm_of_deleting(work, manifest) : ""});
  }
}

void FakeMembers::finalize_work(const Object& work, FakeObject& object_state) {
  if (!work.has_finalizer(k_work_finalizer)) {
    return;
  }
  if (object_state.exists && read_work(work).preserve) {
    add_to_timeline(OutageAction::abandoned, work);
  } else if (object_state.exists) {
    add_to_timeline(OutageAction::deleted, work);
    object_state = {.was_deleted = true};
  }
  object_state.generation = 0;
  Json released = work.json();
  set_finalizer(released, k_work_finalizer, false);
  static_cast<void>(m_control_plane.write(
      {.verb = Verb::update, .ref = work.ref(kinds::k_work), .body = Object(std::move(released))}));
}

void FakeMembers::apply_work(const Object& work, FakeObject& object_state) {
  const ObjectRef ref = work.ref(kinds::k_work);
  const bool is_new = !std::exchange(object_state.exists, true);
  const std::int64_t replicas = summarise_work(work).replicas;
  const bool grows = std::exchange(object_state.replicas, replicas) < replicas;
  object_state.generation = work.meta().generation;
  if (is_new) {
    add_to_timeline(object_state.was_deleted ? OutageAction::recreated : OutageAction::created,
                    work);
  }
  const auto simulated = m_snapshot.templates.find(describe_template(template_of_work(work)));
  const auto startup = simulated != m_snapshot.templates.end()
                           ? simulated->second.startup
                           : SimulatedTemplate::Startup::instant;
  if (startup == SimulatedTemplate::Startup::instant) {
    report_health(ref, "Healthy");
  } else if (!is_new && !grows && reported_health(work) != "Unknown") {
    report_health(ref, reported_health(work));
  } else {
    report_health(ref, "Unhealthy");
    if (startup == SimulatedTemplate::Startup::gradual) {
      object_state.starting = m_loop.after(m_startup, [this, ref, work] {
        add_to_timeline(OutageAction::healthy, work);
        report_health(ref, "Healthy");
      });
    }
  }
}

void FakeMembers::report_health(const ObjectRef& ref, const std::string& health) {
  const auto work = m_control_plane.get(ref);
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
  static_cast<void>(m_control_plane.write({.verb = Verb::patch,
                                           .ref = ref,
                                           .subresource = "status",
                                           .body = Object(std::move(patch))}));
}

}  // namespace core
