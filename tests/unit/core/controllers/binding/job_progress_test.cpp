#include "core/controllers/binding/job_progress.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/removal/jobs.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;
using testing::k_job_type;
using testing::placed_on;

namespace {

const ObjectRef k_batch{k_job_type, "default", "batch"};

struct RunningJob : testing::RunningCore {
  RunningJob() {
    create(k_job_type, "{metadata: {name: batch}, spec: {parallelism: 6, completions: 12}}");
  }

  void finish(const std::string& member, const std::string& how = "Complete") {
    patch(member, k_batch,
          "status: {succeeded: " + std::to_string(completions_on(member)) +
              ", conditions: [{type: " + how + ", status: 'True'}]}",
          "status");
  }

  /// The Job's `spec.completions` on the member, or -1 if the member does not have the Job.
  std::int64_t completions_on(const std::string& member) {
    return kubeio::integer_at(server(member).get(k_batch).value_or(Object()).json(),
                              "spec.completions", -1);
  }
};

}  // namespace

TEST_CASE_FIXTURE(RunningJob, "a finished Job is not started on another cluster") {
  add_policy(k_job_type, placed_on("m1"));
  SUBCASE("the Job has completed") {
    finish("m1");
  }
  SUBCASE("the Job has failed") {
    finish("m1", "Failed");
  }
  SUBCASE("only the Work's status shows that the Job has finished") {
    finish("m1");
    stop();
    patch("hub", k_batch, "status: null", "status");
    patch("hub", binding_ref("Job", "default", "batch"),
          "spec: {clusters: [{name: m2, replicas: 6}]}");
  }
  edit_policy(placed_on("m2, m3"));
  restart();
  settle();
  CHECK_FALSE(work_of("m2", k_batch));
  CHECK_FALSE(work_of("m3", k_batch));
}

TEST_CASE_FIXTURE(RunningJob,
                  "a Job that is deleted on a member is recreated only if it is unfinished") {
  add_policy(k_job_type, placed_on("m1, m2"));
  finish("m2");
  remove("m1", k_batch);
  remove("m2", k_batch);
  restart();
  patch("hub", k_batch, "metadata: {labels: {edited: 'yes'}}");
  CHECK(completions_on("m1") == 12);
  CHECK(completions_on("m2") == -1);
  finish("m1");
  CHECK(removal::is_finished_job(copy_on("hub", k_batch)));
}

TEST_CASE_FIXTURE(RunningJob,
                  "the copies of a finished Job keep their completions when the policy changes") {
  add_policy(k_job_type, placed_on("m1, m2", true));
  finish("m1");
  finish("m2");
  edit_policy(placed_on("m1, m2, m3", true));
  CHECK(completions_on("m1") == 6);
  CHECK(completions_on("m3") == -1);
  edit_policy(placed_on("m1", true));
  CHECK(completions_on("m1") == 6);
}

TEST_CASE_FIXTURE(RunningJob,
                  "a new cluster runs only the completions that are left of a divided Job") {
  add_policy(k_job_type, placed_on("m1, m2", true));
  SUBCASE("the policy drops a cluster on which the Job is running") {
    edit_policy(placed_on("m2, m3", true));
    CHECK(completions_on("m3") == 6);
    CHECK(completions_on("m2") == 6);
  }
  SUBCASE("the policy drops a cluster on which the Job has finished") {
    finish("m1");
    edit_policy(placed_on("m2, m3", true));
    CHECK(completions_on("m1") == -1);
    CHECK(completions_on("m2") == 6);
    CHECK(completions_on("m3") == -1);
    edit_policy(placed_on("m1, m3", true));
    CHECK(completions_on("m1") == -1);
    CHECK(completions_on("m3") == 6);
  }
}

TEST_CASE_FIXTURE(RunningJob,
                  "a running copy of a divided Job finishes in place if no cluster takes over") {
  const ObjectRef input{kinds::k_config_map, "default", "input"};
  create(kinds::k_config_map, "metadata: {name: input}");
  patch("hub", k_batch, "spec: {template: {spec: {volumes: [{configMap: {name: input}}]}}}");
  add_policy(k_job_type, "propagateDeps: true, " + placed_on("m1, m2", true));
  const std::string before = copy_on("m2", k_batch).uid() + copy_on("m2", input).uid();
  edit_policy(placed_on("m1", true));
  CHECK(uid_on("m2", k_batch) + uid_on("m2", input) == before);
  CHECK(completions_on("m1") == 6);
  finish("m2");
  CHECK((uid_on("m2", k_batch) + uid_on("m2", input)).empty());
  CHECK_FALSE(removal::is_finished_job(copy_on("hub", k_batch)));
  finish("m1");
  CHECK(removal::is_finished_job(copy_on("hub", k_batch)));
  CHECK(kubeio::integer_at(copy_on("hub", k_batch).json(), "status.succeeded") == 12);
}

TEST_CASE_FIXTURE(RunningJob,
                  "a divided Job that lost a copy is incomplete until another cluster runs it") {
  add_policy(k_job_type, placed_on("m1, m2", true));
  edit_policy(placed_on("m1", true));
  remove("hub", work_of("m2", k_batch).value_or(Object()).ref(kinds::k_work));
  finish("m1");
  CHECK(has_event("CompletionsUnassigned"));
  CHECK_FALSE(removal::is_finished_job(copy_on("hub", k_batch)));
  edit_policy(placed_on("m1, m3", true));
  CHECK(completions_on("m3") == 6);
  finish("m3");
  CHECK(removal::is_finished_job(copy_on("hub", k_batch)));
}
