#include "tests/faults/upgrade_scenarios.hpp"

#include "core/operations/upgrade/record.hpp"
#include "tests/faults/scenario_setup.hpp"

namespace faults {
namespace {

std::string deployed_image(const Fleet& fleet) {
  const auto agent =
      fleet.member1.store.get({kinds::k_deployment, "karmada-system", "karmada-agent"});
  return kubeio::text_at(kubeio::at(agent.value().json(), "spec.template.spec.containers").front(),
                         "image");
}

std::string upgrade_record(const Fleet& fleet) {
  return fleet.control_plane.store.get({kinds::k_cluster, "", "member1"})
      .value()
      .annotation(core::k_upgrade_annotation);
}

TestedCommand upgrading(Fleet& fleet, const std::string& image, bool works) {
  fleet.run_or_throw(setup::register_line(fleet));
  const auto check = [&fleet, works, old = deployed_image(fleet)](const Program& run) {
    const bool has_old_image = deployed_image(fleet) == old;
    const std::string record = upgrade_record(fleet);
    const bool is_rolled_back = errors_of(run).find("is back at") != std::string::npos;
    require(works || run.exit_code() != 0, "an agent that never starts counts as upgraded");
    require(works || has_old_image || record.find(old) != std::string::npos,
            "the image to roll back to is lost");
    require(!is_rolled_back || has_old_image, "the rollback that is reported has not happened");
  };
  Words restored{"karmada: Cluster member1"};
  if (!works) {
    restored.emplace_back("member1: Deployment karmada-system/karmada-agent");
  }
  return {.line = "upgrade member1 --min-ready=3s --wait=20s --karmada-agent-image=" + image +
                  setup::k_on_control_plane,
          .check = check,
          .restored_keys = restored,
          .is_rolled_back = !works};
}

}  // namespace

TestedCommand upgrade(Fleet& fleet) {
  return upgrading(fleet, "example.invalid/karmada-agent:v2", true);
}

TestedCommand upgrade_rolling_back(Fleet& fleet) {
  return upgrading(fleet, "example.invalid/karmada-agent:fake", false);
}

}  // namespace faults
