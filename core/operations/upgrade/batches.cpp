#include "core/operations/upgrade/batches.hpp"

#include <algorithm>
#include <functional>

#include "core/operations/upgrade/find_agent.hpp"
#include "core/operations/upgrade/member_upgrade.hpp"
#include "core/operations/upgrade/preflight.hpp"

namespace core {
namespace {

using UpgradeBatch = std::vector<MemberUpgrade*>;

constexpr std::size_t k_upgrade_checks_at_once = 32;

/// The order of the members. A Ready member tells most about the image, and a stopped agent
/// nothing.
enum class UpgradeRank { has_image_already, ready, not_ready, stopped };

UpgradeRank upgrade_rank(const MemberUpgrade* member) {
  const Agent& agent = member->agent.value();
  if (agent_image(agent) == member->image) {
    return UpgradeRank::has_image_already;
  }
  if (is_agent_stopped(agent)) {
    return UpgradeRank::stopped;
  }
  return member->is_ready ? UpgradeRank::ready : UpgradeRank::not_ready;
}

/// Runs a job for each member, and returns the members whose job has failed.
UpgradeBatch run_for_batch(Driver& driver, const UpgradeBatch& batch, std::size_t at_once,
                           const std::function<Job(MemberUpgrade&)>& job_for) {
  std::vector<Job> jobs;
  for (MemberUpgrade* member : batch) {
    jobs.push_back(job_for(*member));
  }
  const auto outcomes = jobs.empty() ? std::vector<Outcome>() : driver.run(jobs, at_once);
  UpgradeBatch failed;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    Outcome& total = batch[i]->outcome;
    total.steps.insert(total.steps.end(), outcomes[i].steps.begin(), outcomes[i].steps.end());
    total.notes.insert(total.notes.end(), outcomes[i].notes.begin(), outcomes[i].notes.end());
    total.errors = outcomes[i].errors;
    if (!total.errors.empty()) {
      failed.push_back(batch[i]);
    }
  }
  return failed;
}

bool was_interrupted(const MemberUpgrade* failed) {
  return failed->outcome.errors.front().kind == ErrorKind::interrupted;
}

/// Runs jobs that only read, and returns whether all have succeeded.
bool check_batch(Driver& driver, const UpgradeBatch& batch,
                 const std::function<Job(MemberUpgrade&)>& job_for) {
  const UpgradeBatch failed = run_for_batch(driver, batch, k_upgrade_checks_at_once, job_for);
  for (MemberUpgrade* member : failed) {
    if (!was_interrupted(member)) {
      member->result = UpgradeResult::failed;
    }
  }
  return failed.empty();
}

/// Removes the next batch from the queue. The members that an earlier run has given the image are
/// all at risk already, so they go together.
UpgradeBatch take_batch(UpgradeBatch& queue, std::size_t size) {
  const auto resumed = std::count_if(queue.begin(), queue.end(), [](const MemberUpgrade* member) {
    return upgrade_rank(member) == UpgradeRank::has_image_already;
  });
  const auto end =
      queue.begin() +
      (resumed > 0 ? resumed : static_cast<std::ptrdiff_t>(std::min(size, queue.size())));
  UpgradeBatch batch(queue.begin(), end);
  queue.erase(queue.begin(), end);
  return batch;
}

}  // namespace

void upgrade_members(Driver& driver, const UpgradeRequest& request,
                     std::vector<MemberUpgrade>& members) {
  UpgradeBatch queue;
  for (MemberUpgrade& member : members) {
    queue.push_back(&member);
  }
  if (!check_batch(driver, queue,
                   [&](MemberUpgrade& member) { return upgrade_preflight_job(request, member); })) {
    return;
  }
  std::erase_if(queue, [](const auto* one) { return one->result != UpgradeResult::not_started; });
  std::stable_sort(queue.begin(), queue.end(),
                   [](const auto* a, const auto* b) { return upgrade_rank(a) < upgrade_rank(b); });
  bool is_image_proven = false;
  UpgradeBatch revertible;
  while (!queue.empty()) {
    const UpgradeBatch batch = take_batch(queue, is_image_proven ? request.batch_size : 1);
    const UpgradeBatch failed = run_for_batch(driver, batch, SIZE_MAX, [&](MemberUpgrade& member) {
      return member_upgrade_job(request, member);
    });
    for (MemberUpgrade* member : failed) {
      explain_unfinished_upgrade(*member);
    }
    for (MemberUpgrade* member : batch) {
      is_image_proven = is_image_proven || member->result == UpgradeResult::upgraded;
      if (member->outcome.errors.empty() && deploying_tool(member->agent.value())) {
        revertible.push_back(member);
      }
    }
    // A GitOps tool may put the old image back minutes after its member has been verified.
    const bool is_interrupted = std::any_of(failed.begin(), failed.end(), was_interrupted);
    if (is_interrupted || !check_batch(driver, revertible, image_kept_job) || !failed.empty()) {
      return;
    }
  }
}

}  // namespace core
