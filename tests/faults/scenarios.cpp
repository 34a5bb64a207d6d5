#include "tests/faults/scenarios.hpp"

#include "tests/faults/invitation_scenarios.hpp"
#include "tests/faults/promote_scenarios.hpp"
#include "tests/faults/scenario_setup.hpp"
#include "tests/faults/several_members.hpp"
#include "tests/faults/upgrade_scenarios.hpp"

namespace faults {
namespace {

using namespace setup;

TestedCommand join(Fleet& /*fleet*/) {
  return {.line = k_join, .undo = k_unjoin + " " + k_ignore_not_found};
}

TestedCommand join_adopting(Fleet& fleet) {
  for (ApiServer* server : {&fleet.control_plane, &fleet.member1}) {
    Fleet::create(*server, k_shop);
    Fleet::create(*server, k_config);
  }
  place(fleet, "{}");
  return {k_join + " --adopt"};
}

TestedCommand register_member(Fleet& fleet) {
  return {.line = register_line(fleet), .undo = k_unregister + " " + k_ignore_not_found};
}

Scenario detaching(std::string name, Mode mode, const std::string& line, bool has_database) {
  return {std::move(name), [=](Fleet& fleet) {
            attach(fleet, mode);
            if (has_database) {
              add_database(fleet);
            }
            return TestedCommand{line, k_ignore_not_found};
          }};
}

/// A detach that is given one kubeconfig, and reaches the other server with the credentials that it
/// revokes. The rerun therefore needs the `other` kubeconfig too.
Scenario detaching_with_one_kubeconfig(std::string name, Mode mode, const std::string& line,
                                       const std::string& other) {
  return {std::move(name), [=](Fleet& fleet) {
            attach(fleet, mode);
            return TestedCommand{line, other + " " + k_ignore_not_found};
          }};
}

/// A detach that would delete a volume. No fault may let it go ahead.
Scenario refusing(std::string name, Mode mode, const std::string& line) {
  return {std::move(name), [=](Fleet& fleet) {
            attach(fleet, mode);
            add_database(fleet);
            return TestedCommand{.line = line, .is_refused = true};
          }};
}

TestedCommand rotate_push(Fleet& fleet) {
  attach(fleet, Mode::push);
  const auto stored = [&fleet] {
    const auto secret =
        fleet.control_plane.store.get({kinds::k_secret, "karmada-cluster", "member1"});
    return secret ? secret->secret_data("token") : "none";
  };
  const auto works = [&fleet](const std::string& token) {
    return fleet.member1.authorize({.token = kubeio::Sensitive(token)}, {"list", {kinds::k_secret}})
        .has_value();
  };
  return {.line = "rotate member1" + k_on_both,
          .check = [stored, works, old = stored()](const Program& run) {
            require(works(stored()), "the stored token is refused, so the member is worse off");
            require(run.exit_code() != 0 || !works(old), "the old token still works");
          }};
}

TestedCommand rotate_pull(Fleet& fleet) {
  attach(fleet, Mode::pull);
  const auto stored = [&fleet] {
    const auto secret =
        fleet.member1.store.get({kinds::k_secret, "karmada-system", "karmada-kubeconfig"});
    return secret ? secret->secret_data("karmada-kubeconfig") : "";
  };
  return {.line = "rotate member1" + k_on_both,
          .check = [stored, old = stored()](const Program& run) {
            require(run.exit_code() != 0 || stored() != old, "the certificate is the old one");
          }};
}

/// Makes the objects that musterctl created on the member look as if karmadactl had created them:
/// removes musterctl's label and annotation, and names karmadactl as the field manager.
void mark_as_created_by_karmadactl(ApiServer& member) {
  constexpr const char* k_label = "karmada.io/deployed-by";
  Json changes;
  changes["metadata"]["labels"][k_label] = nullptr;
  changes["metadata"]["annotations"]["musterctl.karmada.io/attachments"] = nullptr;
  changes["metadata"]["managedFields"].push_back({{"manager", "karmadactl"}});
  for (const auto& resource : member.store.discovery.resources) {
    for (const Object& made :
         member.store.list({.type = resource.type, .label_selector = k_label})) {
      member.patch(made.ref(resource.type), changes);
    }
  }
}

/// A `reset` of a member that has lost its control plane. Nothing else writes to the member.
Scenario resetting(std::string name, Mode mode, bool by_karmadactl = false) {
  return {std::move(name), [=](Fleet& fleet) {
            attach(fleet, mode);
            add_database(fleet);
            fleet.stop_core();
            if (by_karmadactl) {
              mark_as_created_by_karmadactl(fleet.member1);
            }
            return TestedCommand{"reset member1 --cluster-kubeconfig @member1"};
          }};
}

/// The application runs on member1, and may move to member2.
TestedCommand drain(Fleet& fleet) {
  fleet.run_or_throw(k_join);
  fleet.run_or_throw("join member2 --cluster-kubeconfig @member2" + k_on_control_plane);
  propagate(fleet, k_in_order);
  return {.line = "drain member1 --wait=1m" + k_on_control_plane,
          .check = [&fleet](const Program&) {
            require(fleet.member1.store.get(k_web) || fleet.member2.store.get(k_web),
                    "the application runs nowhere");
          }};
}

/// A drain has run out of time, since the application does not start on member2.
TestedCommand drain_cancelling(Fleet& fleet) {
  const std::string line = drain(fleet).line;
  Fleet::create(fleet.control_plane, R"(
kind: OverridePolicy
metadata: {namespace: shop, name: web}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  overrideRules:
  - targetCluster: {clusterNames: [member2]}
    overriders: {annotationsOverrider: [{operator: add, value: {unready: "true"}}]})");
  require(fleet.run(line + " --wait=10s").exit_code() == 4 && fleet.member2.store.get(k_web),
          "the drain has not stopped halfway");
  return {.line = line + " --cancel", .check = [&fleet](const Program&) {
            require(fleet.member1.store.get(k_web).has_value(), "the only running copy has gone");
          }};
}

/// Sets up the state that stock Karmada leaves when an eviction has timed out. The core is stopped,
/// so no controller changes that state.
/// Leaves member1 as Karmada would after an eviction has timed out.
void evict_member1(Fleet& fleet) {
  attach(fleet, Mode::push);
  fleet.stop_core();
  ApiServer& control_plane = fleet.control_plane;
  const Json not_ready = {
      {"type", "Ready"}, {"status", "False"}, {"reason", "ClusterNotReachable"}};
  control_plane.set_status({kinds::k_cluster, "", "member1"},
                           {{"conditions", Json::array({not_ready})}});
  for (const Object& binding : control_plane.store.list({kinds::k_binding})) {
    control_plane.patch(binding.ref(kinds::k_binding), {{"spec", {{"clusters", nullptr}}}});
  }
  for (const Object& work : control_plane.store.list({kinds::k_work})) {
    if (work.name().starts_with("web-")) {
      control_plane.remove(work.ref(kinds::k_work));
    }
  }
}

TestedCommand rescue(Fleet& fleet) {
  evict_member1(fleet);
  return {"rescue member1" + k_on_control_plane};
}

TestedCommand rescue_all(Fleet& fleet) {
  evict_member1(fleet);
  return {"rescue --all" + k_on_control_plane};
}

TestedCommand doctor_fixing(Fleet& fleet) {
  fleet.run_or_throw(k_join);
  fleet.control_plane.remove({kinds::k_cluster, "", "member1"});
  fleet.run_for(30s);
  return {.line = "doctor member1 --fix" + k_on_both, .already_done_error = "no trace"};
}

TestedCommand cordon(Fleet& fleet) {
  fleet.run_or_throw(k_join);
  return {"cordon member1" + k_on_control_plane};
}

TestedCommand uncordon(Fleet& fleet) {
  fleet.run_or_throw(cordon(fleet).line);
  return {"uncordon member1" + k_on_control_plane};
}

TestedCommand taint(Fleet& fleet) {
  fleet.run_or_throw(k_join);
  return {"taint cluster member1 a=b:NoSchedule" + k_on_control_plane, "--overwrite"};
}

ObjectRef token_secret(const Program& creation) {
  return {kinds::k_secret, "kube-system", "bootstrap-token-" + creation.report.fields.text("id")};
}

/// Each run creates a different token, so the tokens are left out of the comparison.
TestedCommand token_create(Fleet& fleet) {
  return {.line = "token create --print-register-command" + k_on_control_plane,
          .check =
              [&fleet](const Program& run) {
                require(run.exit_code() != 0 || fleet.control_plane.store.get(token_secret(run)),
                        "the token that was printed is not stored");
              },
          .ignored_keys = {"karmada: Secret kube-system/bootstrap-token-",
                           "karmada: ConfigMap kube-public/cluster-info"}};
}

TestedCommand token_delete(Fleet& fleet) {
  const std::string id =
      fleet.run_or_throw("token create" + k_on_control_plane).report.fields.text("id");
  return {.line = "token delete " + id + k_on_control_plane,
          .already_done_error = "it may have expired"};
}

TestedCommand install_apis(Fleet& fleet) {
  fleet.control_plane.remove({kinds::k_crd, "", "workloadrebalancers.apps.karmada.io"});
  fleet.control_plane.remove(
      {kinds::k_cluster_role, "", "system:karmada:certificatesigningrequest:autoapprover"});
  return {"install-apis" + k_on_control_plane};
}

TestedCommand reconcile(Fleet& fleet) {
  fleet.run_or_throw(k_join);
  fleet.stop_core();
  Fleet::create(fleet.control_plane, k_shop);
  Fleet::create(fleet.control_plane, k_config);
  place(fleet, k_on_member1);
  return {.line = "reconcile" + k_on_control_plane,
          .rerun_after = 16s};  // A killed run's Leases last for 15 s.
}

}  // namespace

std::vector<Scenario> all_scenarios() {
  const std::string keeping = " --keep-workloads";
  const std::string with_volumes = " --delete-volumes";
  return {{"join", join},
          {"join_adopting", join_adopting},
          {"register", register_member},
          {"invite", invite},
          {"invite_again", invite_again},
          {"join_mixed_fleet", join_mixed_fleet},
          {"unregister_unused_invitation", unregister_unused_invitation},
          {"unregister_invited", unregister_invited},
          detaching("unjoin", Mode::push, k_unjoin, false),
          detaching("unjoin_keeping", Mode::push, k_unjoin + keeping, true),
          detaching("unjoin_deleting_volumes", Mode::push, k_unjoin + with_volumes, true),
          detaching("unregister", Mode::pull, k_unregister, false),
          detaching("unregister_keeping", Mode::pull, k_unregister + keeping, true),
          detaching("unregister_deleting_volumes", Mode::pull, k_unregister + with_volumes, true),
          detaching_with_one_kubeconfig("unjoin_by_stored_token", Mode::push,
                                        "unjoin member1" + k_on_control_plane,
                                        "--cluster-kubeconfig @member1"),
          detaching_with_one_kubeconfig("unregister_as_the_agent", Mode::pull,
                                        "unregister member1 --cluster-kubeconfig @member1",
                                        "--karmada-config @karmada"),
          refusing("unjoin_refused", Mode::push, k_unjoin + " --yes"),
          refusing("unregister_refused", Mode::pull, k_unregister + " --yes"),
          resetting("reset_push", Mode::push),
          resetting("reset_pull", Mode::pull),
          resetting("reset_after_karmadactl", Mode::pull, true),
          {"rotate_push", rotate_push},
          {"rotate_pull", rotate_pull},
          {"upgrade", upgrade},
          {"upgrade_rolling_back", upgrade_rolling_back},
          {"drain", drain},
          {"drain_cancelling", drain_cancelling},
          {"drain_together", several::drain_together},
          {"drain_together_cancelling", several::drain_together_cancelling},
          {"rotate_several", several::rotate_several},
          {"rotate_expiring", several::rotate_expiring},
          {"cordon_several", several::cordon_several},
          {"unregister_several", several::unregister_several},
          {"rescue", rescue},
          {"rescue_all", rescue_all},
          {"promote", promote_with_dependencies},
          {"promote_namespace", promote_contested_namespace},
          {"promote_refused", promote_over_another_template},
          {"doctor_fixing", doctor_fixing},
          {"cordon", cordon},
          {"uncordon", uncordon},
          {"taint", taint},
          {"token_create", token_create},
          {"token_delete", token_delete},
          {"install_apis", install_apis},
          {"reconcile", reconcile}};
}

}  // namespace faults
