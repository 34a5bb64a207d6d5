#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/operations/drain/drain.hpp"
#include "core/operations/rescue/rescue.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

namespace testing {

inline const core::Settings k_with_failover{.failover = true, .no_execute_taint_eviction = true};
inline const std::string k_a_before_b = R"(placement: {clusterAffinities: [
  {affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]})";

/// The push members `a` and `b` under the core's placement and execution. A Deployment becomes
/// available on a member unless it is `failing` there, and a claim is bound. Objects are named
/// `KIND/NAME`, and are in the namespace `default` if their kind is namespaced.
struct Members : Placing {
  explicit Members(const core::Settings& settings = k_with_failover);

  /// The type of the kind.
  core::ResourceType type(const std::string& kind);
  core::ObjectRef ref(const std::string& name);

  /// Creates the templates, each a YAML object with its kind, and one policy for them.
  void place(const std::string& policy, const std::string& fields,
             const std::vector<std::string>& templates);
  /// An Ingress, a Service, a Deployment with 2 replicas and its ConfigMap, all of that name.
  static std::vector<std::string> web(const std::string& name = "web");
  /// A claim on the member, with one owner there.
  void add_claim(const std::string& member, const std::string& name, const std::string& owner);

  /// Gives the Cluster a NoExecute taint and leaves it Ready, or takes the taint off.
  void taint(const std::string& member, bool tainted = true);
  void set_up(const std::string& member, bool ready);
  /// Long enough for the controllers to come to rest.
  void run();

  core::Outcome drain(core::DrainRequest request = {});
  core::Outcome cancel_drain();
  core::Outcome rescue(const core::RescueOptions& options = {});
  /// The drain's last word on the object: "moved", or its reason.
  [[nodiscard]] std::string said(const std::string& name) const;

  /// The propagated objects on the member, in order and with spaces between them.
  std::string on(const std::string& member);
  /// The objects that were deleted on the member, in the order of their deletion.
  [[nodiscard]] std::string deleted_on(const std::string& member) const;
  /// How many eviction tasks all bindings have.
  std::size_t task_count();

  std::set<std::string> failing;       ///< "MEMBER Deployment/NAME".
  std::set<std::string> with_address;  ///< The members whose Ingresses get an address.
  core::DrainSummary drained;
  core::RescueSummary rescued;

 private:
  void play_members();

  kubeio::CancelHandle m_tick;
};

}  // namespace testing
