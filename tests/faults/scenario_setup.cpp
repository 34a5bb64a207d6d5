#include "tests/faults/scenario_setup.hpp"

#include <fmt/core.h>

namespace faults::setup {
namespace {

constexpr const char* k_database = R"(
kind: StatefulSet
metadata: {namespace: shop, name: db}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}]
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: example.invalid/db}]}
)";

}  // namespace

void place(Fleet& fleet, const char* placement) {
  Fleet::create(fleet.control_plane, fmt::format(R"(
kind: PropagationPolicy
metadata: {{namespace: shop, name: web}}
spec:
  placement: {}
  resourceSelectors:
  - {{apiVersion: apps/v1, kind: Deployment}}
  - {{apiVersion: apps/v1, kind: StatefulSet}}
  - {{apiVersion: v1, kind: ConfigMap, name: web}})",
                                                 placement));
}

void propagate(Fleet& fleet, const char* placement) {
  for (const char* yaml : {k_shop, k_config, k_frontend}) {
    Fleet::create(fleet.control_plane, yaml);
  }
  place(fleet, placement);
  fleet.settle();
  require(fleet.member1.store.get(k_web).has_value(), "the application has not reached member1");
}

std::string register_line(Fleet& fleet) {
  const std::string line =
      fleet.run_or_throw("token create --print-register-command" + k_on_control_plane)
          .report.lines.at(0);
  return line.substr(line.find("register")) + " --kubeconfig @member1";
}

void attach(Fleet& fleet, Mode mode) {
  Fleet::create(fleet.member1, "{kind: Secret, metadata: {namespace: default, name: local}}");
  fleet.run_or_throw(mode == Mode::push ? k_join : register_line(fleet));
  propagate(fleet, k_on_member1);
}

void add_database(Fleet& fleet) {
  Fleet::create(fleet.control_plane, k_database);
  fleet.settle();
  require(!fleet.member1.store.list({kinds::k_pv}).empty(), "the database has no volume");
}

}  // namespace faults::setup
