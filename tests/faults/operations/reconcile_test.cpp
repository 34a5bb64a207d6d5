#include <memory>
#include <set>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "core/api/names.hpp"
#include "core/controllers/manager/unsupported_features.hpp"
#include "kubeio/yaml/yaml.hpp"
#include "manifests/manifests.hpp"
#include "tests/faults/operations/fixture.hpp"
#include "tests/faults/rbac.hpp"

// Compares the two lists that are kept by hand, the RBAC in manifests/core.yaml and the unsupported
// features, with the requests that `reconcile` sends to the control plane.
namespace faults {
namespace {

TEST_SUITE_BEGIN("reconcile");

using kubeio::Access;

constexpr const char* k_propagated_application = R"(
{kind: Namespace, metadata: {name: shop}}
---
{kind: ConfigMap, metadata: {namespace: shop, name: web}}
---
kind: Deployment
metadata: {namespace: shop, name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: example.invalid/web, envFrom: [{configMapRef: {name: web}}]}]
---
kind: PropagationPolicy
metadata: {namespace: shop, name: web}
spec:
  propagateDeps: true
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
)";

constexpr const char* k_expiring_rebalancer = R"(
kind: WorkloadRebalancer
metadata: {name: again}
spec:
  ttlSecondsAfterFinished: 0
  workloads: [{apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web}]
)";

std::string resource_name(const std::string& plural, const std::string& group) {
  return plural + "." + group;
}

/// The permissions that RBAC checks for a request on a resource.
std::vector<Access> permissions_for(Access access) {
  if (access.verb.starts_with("review ")) {
    return {
        {"create", {{"authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews"}}}};
  }
  if (access.verb != "watch") {
    return {access};
  }
  // The election selects its Leases by name with a field selector, which `Request` leaves out.
  if (access.ref.type == kinds::k_lease && access.ref.ns.empty() && access.ref.name.empty()) {
    access.ref.name = core::k_manager_lease;
  }
  return {access, {"list", access.ref}};
}

/// A fleet whose core has seen a push member, a pull member and an application come and go.
class RecordedCore : public RecordedFleet {
 public:
  RecordedCore() {
    stop_core();
    start_core("--feature-gates=Failover=true --enable-no-execute-taint-eviction",
               [all = needed](const Request& request) {
                 const bool is_for_resource = !request.access.ref.type.plural.empty();
                 if (is_for_resource && request.text.starts_with("karmada: ")) {
                   const auto more = permissions_for(request.access);
                   all->insert(all->end(), more.begin(), more.end());
                 }
                 return Fault::none;
               });
    expect(0, "join member2 --kubeconfig @karmada --cluster-kubeconfig @member2");
    expect(0, register_command());
    create(control_plane, k_propagated_application);
    settle();
    require(member2.store.get({kinds::k_config_map, "shop", "web"}).has_value(),
            "the application has not reached member2");
    create(control_plane, k_expiring_rebalancer);
    settle();
    for (const ObjectRef& ref :
         {ObjectRef{kinds::k_cluster, "", "member2"}, ObjectRef{kinds::k_deployment, "shop", "web"},
          ObjectRef{kinds::k_policy, "shop", "web"}}) {
      control_plane.remove(ref);
      settle();
    }
    require(!control_plane.store.get({kinds::k_cluster, "", "member2"}), "member2 is still there");
    stop_core();
  }

  /// The verbs that the core has needed on a resource.
  [[nodiscard]] std::set<std::string> verbs_on(const std::string& resource) const {
    std::set<std::string> verbs;
    for (const Access& access : *needed) {
      if (resource_name(access.ref.type.plural, access.ref.type.group()) == resource) {
        verbs.insert(access.verb);
      }
    }
    return verbs;
  }

  /// Creates the roles and bindings of manifests/core.yaml.
  void apply_manifest() {
    const auto documents = kubeio::parse_yaml_documents(manifests::text("core")).value();
    for (const Json& body : documents) {
      if (body["apiVersion"].text() == kinds::k_role.api_version) {
        control_plane.create(control_plane.type_of(body["kind"].text()).value(), body);
      }
    }
  }

  std::shared_ptr<std::vector<Access>> needed = std::make_shared<std::vector<Access>>();
};

TEST_CASE_FIXTURE(RecordedCore, "the RBAC and the unsupported features agree with the requests") {
  apply_manifest();

  // The manifest allows every request.
  const User account{"system:serviceaccount:karmada-system:musterctl-core"};
  std::set<std::string> denied;
  for (const Access& access : *needed) {
    if (!is_allowed(control_plane.store, account, access)) {
      denied.insert(access.verb + " " + describe(access.ref) + " " + access.subresource);
    }
  }
  CHECK(kubeio::join({denied.begin(), denied.end()}, "\n") == "");

  // The core requests every resource that its ClusterRole names, except these. The API server
  // checks `signers` when a CSR is approved, and only templates of custom kinds need the others.
  const std::set<std::string> not_requested{"signers.certificates.k8s.io",
                                            "customresourcedefinitions.apiextensions.k8s.io",
                                            "apiservices.apiregistration.k8s.io"};
  const Object role =
      control_plane.store.get({kinds::k_cluster_role, "", "musterctl-core"}).value();
  for (const Json& rule : role.json()["rules"]) {
    for (const std::string& plural : kubeio::texts_at(rule, "resources")) {
      const std::string resource =
          resource_name(plural.substr(0, plural.find('/')), rule["apiGroups"].front().text());
      CHECK_MESSAGE(verbs_on(resource).empty() == not_requested.contains(resource), resource);
    }
  }

  // An unsupported kind is listed once, at the start, and no controller watches or writes it. The
  // interpreter watches the webhook configurations, but only to leave their kinds alone.
  for (const auto& [type, feature] : core::k_unsupported_apis) {
    const std::string resource = resource_name(type.plural, type.group());
    const auto expected = type == kinds::k_interpreter_webhook
                              ? std::set<std::string>{"list", "watch"}
                              : std::set<std::string>{"list"};
    const bool is_as_expected = verbs_on(resource) == expected;
    CHECK_MESSAGE(is_as_expected, resource);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace faults
