#pragma once

#include <string>

#include "tests/faults/matrix.hpp"

// The command lines and starting states that the scenarios of the fault matrix share.
namespace faults::setup {

inline const std::string k_on_control_plane = " --kubeconfig @karmada";
inline const std::string k_on_both = k_on_control_plane + " --cluster-kubeconfig @member1";
inline const std::string k_join = "join member1" + k_on_both;
inline const std::string k_unjoin = "unjoin member1" + k_on_both;
inline const std::string k_unregister =
    "unregister member1 --karmada-config @karmada --cluster-kubeconfig @member1";
inline const std::string k_ignore_not_found = "--ignore-not-found";
inline const ObjectRef k_web{kinds::k_deployment, "shop", "web"};

inline constexpr const char* k_shop = "{kind: Namespace, metadata: {name: shop}}";
inline constexpr const char* k_config =
    "{kind: ConfigMap, metadata: {namespace: shop, name: web}, data: {colour: blue}}";
inline constexpr const char* k_frontend = R"(
kind: Deployment
metadata: {namespace: shop, name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: example.invalid/web, envFrom: [{configMapRef: {name: web}}]}]
)";
inline constexpr const char* k_on_member1 = "{clusterAffinity: {clusterNames: [member1]}}";
inline constexpr const char* k_in_order =
    "{clusterAffinities: [{affinityName: first, clusterNames: [member1]},"
    " {affinityName: second, clusterNames: [member2]}]}";

/// Creates one policy that selects the workloads and the ConfigMap of the namespace `shop`.
void place(Fleet& fleet, const char* placement);
/// Creates the Deployment `k_web` and its ConfigMap, and waits for them to reach member1.
void propagate(Fleet& fleet, const char* placement);
/// Creates a bootstrap token, and returns the command line that registers member1 with it.
[[nodiscard]] std::string register_line(Fleet& fleet);

enum class Mode { push, pull };

/// Attaches member1 and propagates an application to it. The member also has a Secret of its own.
void attach(Fleet& fleet, Mode mode);
/// Propagates a StatefulSet whose deletion also deletes its volume.
void add_database(Fleet& fleet);

}  // namespace faults::setup
