#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/operations/drain/drain.hpp"
#include "core/operations/rescue/rescue.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

// A fixture for the tests of the removal rule. They run a failover, `drain` or `rescue`, and check
// what is deleted on the members.
namespace testing {

inline const core::Settings k_with_failover{.failover = true, .no_execute_taint_eviction = true};
inline const std::string k_a_before_b = R"(placement: {clusterAffinities: [
  {affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]})";

/// The push members `a` and `b`, with `scheduling_controllers` and `work_controllers`. On a member,
/// every PVC becomes Bound, and a Deployment or StatefulSet becomes available unless it is listed
/// in `failing`. Objects are named `KIND/NAME`, and are in the namespace `default` if their kind is
/// namespaced.
struct RemovalWorld : SchedulingWorld {
  explicit RemovalWorld(const core::Settings& settings = k_with_failover);

  /// Looks the kind up in the control plane's discovery.
  core::ResourceType type(const std::string& kind);
  core::ObjectRef ref(const std::string& name);

  /// Creates the templates, each of which is a YAML object with a `kind`, and one
  /// ClusterPropagationPolicy that selects them. `fields` are the rest of the policy's spec.
  void place(const std::string& policy, const std::string& fields,
             const std::vector<std::string>& templates);
  /// Templates for an Ingress, a Service, a Deployment with 2 replicas and its ConfigMap, which all
  /// have the given name.
  static std::vector<std::string> web(const std::string& name = "web");
  /// Creates a PVC on the member, with an owner reference to the member's object `owner`.
  void add_claim(const std::string& member, const std::string& name, const std::string& owner);

  /// Gives the Cluster a NoExecute taint, or removes its taints. The Ready condition stays as it
  /// is.
  void taint(const std::string& member, bool tainted = true);
  void set_ready_condition(const std::string& member, bool ready);
  /// Runs the controllers for 40 s, and fails the test if they are still writing after that.
  void run();

  core::Outcome drain(core::DrainRequest request = {});
  core::Outcome cancel_drain();
  core::Outcome rescue(const core::RescueOptions& options = {});
  /// The last drain's result for an object such as "Deployment default/web": "moved", the reason
  /// why the object has not moved, or "nothing" if the drain did not list the object.
  [[nodiscard]] std::string drain_result(const std::string& name) const;

  /// The propagated objects on the member, sorted and separated by spaces.
  std::string objects_on(const std::string& member);
  /// The objects that were deleted on the member, in the order of their deletion.
  [[nodiscard]] std::string deleted_on(const std::string& member) const;
  /// The total number of eviction tasks in all bindings.
  std::size_t task_count();

  std::set<std::string> failing;       ///< Unavailable workloads, as "MEMBER KIND/NAME".
  std::set<std::string> with_address;  ///< The members whose Ingresses get an address.
  core::DrainSummary drain_summary;
  core::RescueSummary rescue_summary;

 private:
  void run_member_controllers();

  kubeio::CancelHandle m_tick;
};

}  // namespace testing
