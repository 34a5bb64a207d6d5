#include <doctest/doctest.h>

#include "tests/faults/operations/fixture.hpp"

// Tests `rotate` against a fleet in memory.
namespace faults {
namespace {

TEST_SUITE_BEGIN("rotate");

const std::string k_rotate_member1 = "rotate member1" + k_both_kubeconfigs;

TEST_CASE_FIXTURE(RecordedFleet, "rotate revokes both tokens, and leaves no temporary objects") {
  expect(0, k_join_member1);
  const FleetSnapshot before = snapshot();
  const std::string token = stored_token();
  const std::string impersonator = stored_token(k_stored_impersonator);
  SUBCASE("with the member's kubeconfig") {
    expect(0, k_rotate_member1);
  }
  SUBCASE("with the stored token") {
    expect(0, "rotate member1 --kubeconfig @karmada");
  }
  CHECK(user_of(token) == "nobody");
  CHECK(user_of(impersonator) == "nobody");
  // A snapshot compares tokens by the user that they authenticate.
  CHECK(differences(before, snapshot(), {}) == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "the stored token works at every request of a rotation") {
  expect(0, k_join_member1);
  const std::string token = stored_token();
  Words locked_out;
  expect(0, k_rotate_member1, [&](const Request& request) {
    if (!is_admin(stored_token())) {
      locked_out.push_back(request.text);
    }
    return Fault::none;
  });
  CHECK(kubeio::join(locked_out, "\n") == "");
  CHECK(stored_token() != token);
}

TEST_CASE_FIXTURE(RecordedFleet, "rotate keeps the old token if it cannot store a new one") {
  expect(0, k_join_member1);
  const std::string token = stored_token();
  expect(1, k_rotate_member1, failing("karmada: patch Secret ", Fault::status_403));
  CHECK(mentions(writes(), "member1: create ServiceAccount "));
  CHECK(stored_token() == token);
  CHECK(is_admin(token));
}

TEST_CASE_FIXTURE(RecordedFleet, "rotate keeps the old token if the new one does not work") {
  expect(0, k_join_member1);
  const std::string token = stored_token();
  // The member drops the subjects of each new ClusterRoleBinding, so new tokens have no
  // permissions.
  member1.on_write = [this, next = member1.on_write](const User& user, const kubeio::Write& write,
                                                     const ApiServer::Written& result) {
    next(user, write, result);
    if (result && write.verb != Verb::remove && write.ref.type == kinds::k_cluster_role_binding) {
      Json body = result->value().json();
      body.erase("subjects");
      member1.store.put(write.ref.type, Object(std::move(body)));
    }
  };
  CHECK(run(k_rotate_member1).exit_code() != 0);
  CHECK(mentions(writes(), "member1: create Secret karmada-cluster/karmada-member1.stand-in"));
  CHECK(stored_token() == token);
  CHECK(is_admin(token));
}

TEST_CASE_FIXTURE(RecordedFleet, "rotate repairs a member whose ServiceAccount was deleted") {
  expect(0, k_join_member1);
  member1.remove(k_member_account);
  REQUIRE_FALSE(is_admin(stored_token()));
  expect(0, k_rotate_member1);
  CHECK(is_admin(stored_token()));
}

TEST_CASE_FIXTURE(RecordedFleet, "rotate revokes a shared token only with --revoke-shared") {
  expect(0, k_join_member1);
  const std::string token = stored_token();
  const char* key = "musterctl.karmada.io/attachments";
  Json shared;
  shared["metadata"]["annotations"][key] =
      member1.store.get(k_member_account).value().annotation(key) + ",other-id/member1";
  member1.patch(k_member_account, shared);
  CHECK(mentions(errors_of(expect(3, k_rotate_member1)), "another attachment"));
  CHECK(writes() == "");
  expect(0, k_rotate_member1 + " --revoke-shared");
  CHECK(user_of(token) == "nobody");
}

TEST_CASE_FIXTURE(RecordedFleet, "a dry run of rotate lists its writes and makes none") {
  expect(0, k_join_member1);
  CHECK_FALSE(expect(0, k_rotate_member1 + " --dry-run").report.outcome.steps.empty());
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "rotate gives an agent a new certificate, and then restarts it") {
  expect(0, register_command());
  const auto kubeconfig = [this] {
    return member1.store.get(k_agent_secret).value().secret_data("karmada-kubeconfig");
  };
  const std::string before = kubeconfig();
  expect(0, k_rotate_member1);
  CHECK(kubeconfig() != before);
  CHECK(first_write("member1: update " + describe(k_agent_secret)) <
        first_write("member1: patch " + describe(k_agent_deployment)));
  CHECK(cluster().is_ready());
}

TEST_SUITE_END();

}  // namespace
}  // namespace faults
