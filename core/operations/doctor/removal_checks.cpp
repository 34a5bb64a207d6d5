#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/detector/wrongly_deleted_binding.hpp"
#include "core/operations/doctor/checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool has_foreign_finalizer(const Object& object) {
  const auto& finalizers = object.meta().finalizers;
  return std::any_of(finalizers.begin(), finalizers.end(), [](const std::string& name) {
    return name.find("karmada.io/") == std::string::npos && name != "foregroundDeletion" &&
           name != "orphan";
  });
}

/// The Works and bindings that delay the deletion of one Cluster.
struct DeletionBlockers {
  std::vector<std::string> works;
  std::vector<std::string> bindings;
};

/// Implements `check_removals`.
class DeletionChecker {
 public:
  DeletionChecker(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings)
      : m_snapshot(snapshot), m_options(options), m_findings(findings) {
    for (const Finding& finding : findings) {
      if (finding.check.severity == Severity::critical) {
        m_explained.insert(finding.cluster + ' ' + finding.object);
      }
    }
  }

  void check() {
    for (const Object& work : m_snapshot.works.value_or(Objects())) {
      check_work(work);
    }
    if (m_snapshot.bindings) {
      for (const Binding& binding : *m_snapshot.bindings) {
        check_binding(binding);
      }
    }
    for (const Cluster& cluster : m_snapshot.fleet) {
      if (cluster.object.is_terminating() && m_options.covers(cluster.name)) {
        check_cluster(cluster);
      }
    }
    for (const Object& ns : m_snapshot.namespaces.value_or(Objects())) {
      check_namespace(ns);
    }
  }

 private:
  /// Reports a terminating object. Its deletion counts as stuck once it has lasted for
  /// `--stuck-after`, or at once if `is_blocked` or if a finalizer is not Karmada's.
  void add(const std::string& cluster, const ResourceType& type, const Object& object,
           const std::string& why, Hint remedy, bool is_blocked = false) {
    const Duration age = m_snapshot.now - object.meta().deleted.value_or(m_snapshot.now);
    const bool is_stuck =
        is_blocked || has_foreign_finalizer(object) || age >= m_options.stuck_after;
    m_findings.push_back({is_stuck ? checks::k_removal_stuck : checks::k_removing, cluster,
                          describe(object.ref(type)),
                          fmt::format("its deletion began {} ago: {}", time_span(age), why),
                          std::move(remedy)});
  }

  void check_work(const Object& work) {
    const std::string name = cluster_of_work(work.ns());
    const Cluster* cluster = m_snapshot.cluster(name);
    const ObjectRef ref = work.ref(kinds::k_work);
    if (name.empty()) {
      return;
    }
    if (cluster == nullptr || cluster->object.is_terminating() || work.is_terminating()) {
      m_blockers[name].works.push_back(work.name());
    }
    if (!work.is_terminating()) {
      return;
    }
    const std::string manifest = describe_first_manifest(work);
    if (m_explained.contains(name + ' ' + manifest) && !has_foreign_finalizer(work)) {
      return;
    }
    const std::string held =
        fmt::format("it contains {}, and is held by {}", manifest, describe_finalizers(work));
    const auto report = [&](const char* more, Hint remedy, bool is_blocked = false) {
      add(name, kinds::k_work, work, held + more, std::move(remedy), is_blocked);
    };
    if (has_foreign_finalizer(work)) {
      report("", "have the finalizer's owner release it, or: " +
                     hints::kubectl(k_control_plane.cluster, "edit", ref));
    } else if (cluster == nullptr) {
      report("; its Cluster no longer exists", hints::detach(name, SyncMode::push, {"--force"}),
             true);
    } else if (work.has_finalizer(k_detach_finalizer)) {
      report("; a detach has not finished", hints::detach(name, cluster->mode));
    } else if (!cluster->is_ready()) {
      report("; the member is not Ready, so the object will be deleted when the member returns",
             "bring the member back, or: " +
                 hints::detach_without_member(name, cluster->mode, {"--force"}),
             true);
    } else {
      report("; the object has not been deleted from the member yet",
             hints::kubectl(k_control_plane.cluster, "describe", ref));
    }
  }

  void check_binding(const Binding& binding) {
    for (const TargetCluster& target : binding.clusters) {
      const Cluster* cluster = m_snapshot.cluster(target.name);
      if (cluster != nullptr && cluster->object.is_terminating()) {
        m_blockers[target.name].bindings.push_back(describe(binding.ref()));
      }
    }
    if (is_being_removed(binding) && m_options.covers(binding)) {
      add(k_control_plane.cluster, binding.type(), binding.object,
          "it is held by " + describe_finalizers(binding.object),
          hints::kubectl(k_control_plane.cluster, "describe", binding.ref()));
    }
  }

  void check_cluster(const Cluster& cluster) {
    const auto& [works, bindings] = m_blockers[cluster.name];
    std::string why = "it is held by " + describe_finalizers(cluster.object);
    if (!works.empty()) {
      why += fmt::format("; {} left: {}", kubeio::counted(works.size(), "Work"),
                         kubeio::first_few(works));
    } else if (m_snapshot.has_execution_namespace(cluster.name)) {
      why += "; its execution namespace still exists";
    }
    if (!bindings.empty()) {
      why += "; it is still named by " + kubeio::first_few(bindings);
    }
    add(cluster.name, kinds::k_cluster, cluster.object, why,
        hints::detach(cluster.name, cluster.mode));
  }

  void check_namespace(const Object& ns) {
    const std::string name = cluster_of_work(ns.name());
    if (name.empty() || !ns.is_terminating() || !m_options.covers(name)) {
      return;
    }
    std::vector<std::string> reasons;
    for (const char* type : {"NamespaceContentRemaining", "NamespaceFinalizersRemaining",
                             "NamespaceDeletionDiscoveryFailure"}) {
      if (const auto held = find_condition(ns, type); held && held->status == "True") {
        reasons.push_back(held->message);
      }
    }
    if (!ns.meta().finalizers.empty()) {
      reasons.push_back("it is held by " + describe_finalizers(ns));
    }
    add(name, kinds::k_namespace, ns,
        reasons.empty() ? "the namespace controller has not finished deleting it"
                        : kubeio::join(reasons, "; "),
        hints::kubectl(k_control_plane.cluster, "describe", ns.ref(kinds::k_namespace)));
  }

  const Snapshot& m_snapshot;
  const DoctorOptions& m_options;
  Findings& m_findings;
  /// The cluster and object of each critical finding that an earlier check has made.
  std::unordered_set<std::string> m_explained;
  std::unordered_map<std::string, DeletionBlockers> m_blockers;
};

}  // namespace

bool is_being_removed(const Binding& binding) {
  return binding.object.is_terminating() &&
         binding.object.annotation(k_template_exists_annotation).empty();
}

std::string describe_finalizers(const Object& object) {
  const auto& finalizers = object.meta().finalizers;
  if (finalizers.empty()) {
    return "no finalizer";
  }
  return (finalizers.size() == 1 ? "the finalizer " : "the finalizers ") +
         kubeio::join(finalizers, ", ");
}

void check_removals(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings) {
  DeletionChecker(snapshot, options, findings).check();
}

}  // namespace core
