#include "tests/faults/invitation_scenarios.hpp"

#include <memory>

#include <fmt/core.h>

#include "tests/faults/scenario_setup.hpp"

namespace faults {
namespace {

const std::string k_invite = "invite member1 -o json --label tier=edge" + setup::k_on_control_plane;
const std::string k_withdraw = "unregister member1 --karmada-config @karmada";

/// Invites member1, and applies the manifests there.
void attach_by_invitation(Fleet& fleet) {
  Fleet::create(fleet.member1, fleet.run_or_throw(k_invite).report.fields.text("manifests"));
  fleet.settle();
  setup::propagate(fleet, setup::k_on_member1);
}

void require_secret_on_success(const Program& run) {
  const bool has_secret =
      run.report.fields.text("manifests").find("kind: Secret") != std::string::npos;
  require(has_secret == (run.exit_code() == 0) || run.exit_code() == k_exit_killed,
          "the exit code does not say whether the Secret was printed");
}

/// The requests for the labelling Job, for the ClusterRole that records the invitation, and the
/// writes to the member's objects that the manifests have created. `unregister` covers the others.
bool is_particular_to_invitation(const Request& request) {
  const auto has = [&](const char* part) { return request.text.find(part) != std::string::npos; };
  return has(" Job ") || has(" ClusterRole system:karmada:member1:agent") ||
         (request.type == Request::Type::change && request.text.starts_with("member1:") &&
          (has("karmada-system") || has("karmada-agent")));
}

}  // namespace

TestedCommand invite(Fleet& /*fleet*/) {
  return {.line = k_invite,
          .undo = k_withdraw + " " + setup::k_ignore_not_found,
          .check = require_secret_on_success};
}

TestedCommand invite_again(Fleet& fleet) {
  attach_by_invitation(fleet);
  return {.line = k_invite + " --renew --label ring=1", .check = require_secret_on_success};
}

TestedCommand unregister_unused_invitation(Fleet& fleet) {
  fleet.run_or_throw(k_invite);
  return {k_withdraw, setup::k_ignore_not_found};
}

TestedCommand unregister_invited(Fleet& fleet) {
  attach_by_invitation(fleet);
  return {.line = setup::k_unregister,
          .rerun_args = setup::k_ignore_not_found,
          .selects = is_particular_to_invitation};
}

TestedCommand join_mixed_fleet(Fleet& fleet) {
  const auto kubeconfig_of = [](const ApiServer& member) {
    return std::make_shared<MemoryFile>(kubeconfig_for(member, member.administrator()));
  };
  const auto pull = kubeconfig_of(fleet.member1);
  const auto push = kubeconfig_of(fleet.member2);
  const auto file = std::make_shared<MemoryFile>(fmt::format(R"(
defaults: {{labels: {{tier: edge}}, agent: {{args: [--v=3]}}}}
members:
- {{name: member1, mode: pull, kubeconfig: {}}}
- {{name: member2, kubeconfig: {}}})",
                                                             pull->path(), push->path()));
  // The check keeps the files open for as long as the scenario runs.
  return {.line = "join -f " + file->path() + setup::k_on_control_plane,
          .check = [&fleet, pull, push, file](const Program&) {
            for (const Object& cluster : fleet.control_plane.store.list({kinds::k_cluster})) {
              require(cluster.label("tier") == "edge", "a Cluster exists without its labels");
            }
          }};
}

}  // namespace faults
