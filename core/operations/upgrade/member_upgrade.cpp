#include "core/operations/upgrade/member_upgrade.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/helper/hints.hpp"
#include "core/operations/rotate/agent_restart.hpp"
#include "core/operations/upgrade/find_agent.hpp"
#include "core/operations/upgrade/preflight.hpp"
#include "core/operations/upgrade/record.hpp"
#include "core/operations/upgrade/verify.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The previous agent may have to wait out the new one's Lease, however short `--wait` is.
constexpr Duration k_min_rollback_wait = 2min;

/// The Deployment of a member that has passed the preflight.
ObjectRef upgraded_deployment(const MemberUpgrade& member) {
  return member.agent.value().deployment.ref(kinds::k_deployment);
}

/// The phases of one member's upgrade. A copy refers to the same request and member.
class AgentUpgrade {
 public:
  AgentUpgrade(const UpgradeRequest& request, MemberUpgrade& member)
      : m_request(request), m_member(member), m_deployment(upgraded_deployment(member)) {}

  [[nodiscard]] std::vector<Phase> phases() const {
    std::vector<Phase> all{
        writing("Recording the previous image of " + m_member.name, &AgentUpgrade::record),
        writing("Setting the image of " + m_member.name, &AgentUpgrade::set_image)};
    if (!m_request.dry_run) {
      all.push_back(phase("Waiting for the new agent of " + m_member.name,
                          &AgentUpgrade::await_new_agent, m_request.wait));
    }
    for (std::size_t i = 1; i < all.size(); ++i) {
      all[i].timeout_kind = ErrorKind::failed;
      all[i].undo = [*this](const std::vector<Step>&) {
        return std::vector{writing("Rolling back " + m_member.name, &AgentUpgrade::roll_back)};
      };
    }
    all.push_back(writing("Finishing the upgrade of " + m_member.name, &AgentUpgrade::finish));
    return all;
  }

 private:
  using Reconcile = Plan (AgentUpgrade::*)(View&) const;

  [[nodiscard]] Phase phase(std::string title, Reconcile reconcile, Duration limit) const {
    return {.title = std::move(title),
            .reconcile = [*this, reconcile](View& view) { return (this->*reconcile)(view); },
            .limit = limit};
  }

  [[nodiscard]] Phase writing(std::string title, Reconcile reconcile) const {
    return phase(std::move(title), reconcile, std::clamp<Duration>(m_request.wait, 10s, 1min));
  }

  [[nodiscard]] bool is_stopped() const { return is_agent_stopped(m_member.agent.value()); }

  /// Reads the agent again, since the earlier batches may have taken long.
  [[nodiscard]] Plan record(View& view) const {
    Plan plan;
    const auto agent = watch_agent(view, plan, m_member.endpoint, m_deployment);
    if (!agent) {
      return plan;
    }
    const auto seen =
        view.get(k_control_plane, {kinds::k_cluster, "", m_member.name}, ReadMode::watch);
    const auto lease = view.get(k_control_plane, agent_lease(*agent), ReadMode::watch);
    const auto pods = list_agent_pods(view, m_member.endpoint, *agent, ReadMode::watch);
    if (const Unknown* unknown = first_unknown(seen, lease, pods)) {
      return plan.await(*unknown);
    }
    if (seen.is_absent() || seen->is_terminating()) {
      return Plan::failing({.cluster = m_member.name, .cause = "it has been detached meanwhile"});
    }
    const UpgradeRecord record = next_upgrade_record(read_cluster(*seen), *agent, m_member.image,
                                                     view.server_time(k_control_plane));
    // After an unfinished upgrade, the holder may already run the image that is asked for now.
    const bool may_run_image = m_member.has_record || agent_image(*agent) == m_member.image ||
                               std::any_of(pods->begin(), pods->end(), [&](const Object& pod) {
                                 return runs_agent_image(pod, *agent, m_member.image);
                               });
    m_member.agent = agent;
    m_member.previous_image = record.previous;
    m_member.unverified.clear();
    if (record.has_tried(agent_image(*agent))) {
      m_member.unverified = {agent_image(*agent)};
    }
    m_member.old_holder =
        lease.is_present() && !may_run_image ? lease->text("spec.holderIdentity") : "";
    return store_upgrade_record(*seen, record);
  }

  [[nodiscard]] Plan set_image(View& view) const {
    Plan plan;
    // Through the cluster proxy, only the answer to the patch shows which image has been admitted.
    const auto admitted = admitted_image(view, m_member.endpoint, m_deployment);
    const std::string found = agent_image(m_member.agent.value());
    if (admitted && *admitted != m_member.image) {
      m_member.image = *admitted;
      m_member.unverified = {*admitted};
      plan.notes.push_back(admitted_image_note(m_member));
    }
    if (admitted == found) {
      m_member.old_holder.clear();  // The patch has changed nothing, so no Pod is replaced.
    }
    const auto agent = watch_agent(view, plan, m_member.endpoint, m_deployment);
    if (!agent) {
      return plan;
    }
    if (agent_image(*agent) == m_member.image) {
      m_member.unverified = {m_member.image};
      return plan.merge(record_admitted_image(view, *agent));
    }
    if (agent_image(*agent) != found) {
      return Plan::failing(image_changed_error(*agent, found));
    }
    m_member.unverified.insert(m_member.image);
    return Plan::of(set_agent_image(m_member.endpoint, *agent, m_member.image));
  }

  [[nodiscard]] Plan record_admitted_image(View& view, const Agent& agent) const {
    const auto seen =
        view.get(k_control_plane, {kinds::k_cluster, "", m_member.name}, ReadMode::watch);
    if (!seen.is_present()) {
      return seen.is_unknown() ? Plan::awaiting(seen.unknown()) : Plan();
    }
    const auto stored = read_upgrade_record(*seen, agent);
    return stored && stored->tried.back() == m_member.image
               ? Plan()
               : store_upgrade_record(*seen, {m_member.previous_image,
                                              {m_member.image},
                                              view.server_time(k_control_plane)});
  }

  [[nodiscard]] Plan await_new_agent(View& view) const {
    return is_stopped() ? Plan()
                        : await_working_agent(view, {.member = m_member.endpoint,
                                                     .deployment = m_deployment,
                                                     .image = m_member.image,
                                                     .old_holder = m_member.old_holder,
                                                     .min_ready = m_request.min_ready,
                                                     .gives_up_early = true});
  }

  [[nodiscard]] Plan finish(View& view) const {
    m_member.unverified.clear();
    m_member.result = is_stopped() ? UpgradeResult::stopped : UpgradeResult::upgraded;
    return remove_upgrade_record(view, m_member.name, m_member.image);
  }

  [[nodiscard]] Plan roll_back(View& view) const {
    // Admission control may change the previous image too.
    m_member.previous_image =
        admitted_image(view, m_member.endpoint, m_deployment).value_or(m_member.previous_image);
    // The watch may have gone silent with the member, so this makes a request of its own.
    const auto listed = view.list(m_member.endpoint,
                                  {.type = kinds::k_deployment,
                                   .ns = m_deployment.ns,
                                   .field_selector = "metadata.name=" + m_deployment.name},
                                  ReadMode::once);
    if (listed.is_unknown()) {
      return Plan::awaiting(listed.unknown());
    }
    const auto agent = listed->empty() ? std::nullopt : read_agent(listed->front());
    const std::string current = agent ? agent_image(*agent) : "";
    if (agent && m_member.unverified.contains(current)) {
      m_member.unverified = {current};
      return current == m_member.previous_image
                 ? Plan()
                 : Plan::of(set_agent_image(m_member.endpoint, *agent, m_member.previous_image));
    }
    // The agent has the previous image again, or an image that someone else has chosen.
    m_member.unverified.clear();
    m_member.has_previous_image_again = current == m_member.previous_image;
    Plan plan;
    if (m_member.has_previous_image_again && can_verify_rollback()) {
      plan.next_phases.push_back(phase("Waiting for the previous agent of " + m_member.name,
                                       &AgentUpgrade::await_previous_agent,
                                       std::max(m_request.wait, k_min_rollback_wait)));
    }
    plan.next_phases.push_back(
        writing("Finishing the rollback of " + m_member.name, &AgentUpgrade::finish_rollback));
    return plan;
  }

  /// An agent that did not work before the upgrade is not expected to work after the rollback.
  [[nodiscard]] bool can_verify_rollback() const {
    return !m_request.dry_run && !is_stopped() && (m_member.is_ready || m_member.has_record);
  }

  [[nodiscard]] Plan await_previous_agent(View& view) const {
    return await_working_agent(view, {m_member.endpoint, m_deployment, m_member.previous_image});
  }

  [[nodiscard]] Plan finish_rollback(View& view) const {
    if (m_member.has_previous_image_again && can_verify_rollback()) {
      m_member.result = UpgradeResult::rolled_back;
    }
    return remove_upgrade_record(view, m_member.name, m_member.image);
  }

  const UpgradeRequest& m_request;
  MemberUpgrade& m_member;
  ObjectRef m_deployment;
};

Hint upgrade_to_previous(const MemberUpgrade& member, bool needs_kubeconfig) {
  const hints::Words image{"--karmada-agent-image", member.previous_image};
  return needs_kubeconfig ? hints::with_member("upgrade", member.name, image)
                          : hints::musterctl({"upgrade", member.name, image[0], image[1]});
}

/// The error that says which image a member is left with, if its other errors do not.
std::optional<Error> state_after_failure(const MemberUpgrade& member, bool is_interrupted) {
  Error error{.kind = is_interrupted ? ErrorKind::interrupted : ErrorKind::failed,
              .cluster = member.name};
  const std::string& previous = member.previous_image;
  const std::string unverified =
      kubeio::join({member.unverified.begin(), member.unverified.end()}, " or ");
  const bool has_kubeconfig = member.kubeconfig.has_value();
  if (member.result == UpgradeResult::rolled_back) {
    error.cause = fmt::format("the upgrade to {} has failed; the agent is back at {}, and works",
                              member.image, previous);
    error.next =
        "the new Pods are gone, but their Events remain: " +
        hints::kubectl(member.name, {"get", "events", "-n", upgraded_deployment(member).ns});
  } else if (member.has_previous_image_again) {
    error.cause = fmt::format(
        "the upgrade to {} has failed; the agent is back at {}, but has not been seen to work{}",
        member.image, previous, member.is_ready ? "" : ", and was not Ready before either");
    error.next = hints::musterctl({"doctor", member.name});
  } else if (unverified.empty()) {
    return std::nullopt;
  } else if (unverified == previous) {
    error.cause = "the agent has not been seen to work with " + previous +
                  ", and no other image is known to roll back to";
    error.next = hints::musterctl({"doctor", member.name});
  } else if (is_interrupted) {
    error.cause = "the agent may have " + unverified + ", and has not been verified";
    error.next = "run the same command again to finish, or roll back: " +
                 upgrade_to_previous(member, has_kubeconfig);
  } else {
    error.cause = "it could not be rolled back, so its agent may still have " + unverified;
    error.next = "roll it back on the member: " +
                 hints::kubectl(member.name, "set image", upgraded_deployment(member),
                                {agent_container_name(member.agent.value()) + "=" + previous}) +
                 "\nor roll back and verify: " + upgrade_to_previous(member, true);
  }
  return error;
}

}  // namespace

Job member_upgrade_job(const UpgradeRequest& request, MemberUpgrade& member) {
  return {member.name, AgentUpgrade(request, member).phases()};
}

void explain_unfinished_upgrade(MemberUpgrade& member) {
  auto& errors = member.outcome.errors;
  const bool is_interrupted = errors.front().kind == ErrorKind::interrupted;
  if (const auto state = state_after_failure(member, is_interrupted)) {
    errors.push_back(*state);
  }
  const bool is_only_interrupted = is_interrupted && errors.size() == 1;
  if (member.result == UpgradeResult::not_started && !is_only_interrupted) {
    member.result = UpgradeResult::failed;
  }
}

Job image_kept_job(const MemberUpgrade& member) {
  const auto check = [&member](View& view) {
    Plan plan;
    const auto agent = watch_agent(view, plan, member.endpoint, upgraded_deployment(member));
    // The member has been verified, so one that no longer answers is no reason to fail.
    return agent && agent_image(*agent) != member.image
               ? Plan::failing(image_changed_error(*agent, member.image))
               : Plan();
  };
  return {member.name,
          {{.title = "Checking that " + member.name + " still has the image", .reconcile = check}}};
}

}  // namespace core
