#include "commands/util/fleet_file.hpp"

#include <doctest/doctest.h>

#include "commands/util/join_targets.hpp"

namespace {

using commands::parse_fleet_file;

std::string fleet_errors(const std::string& text) {
  const auto entries = parse_fleet_file(text, "f.yaml");
  REQUIRE_FALSE(entries);
  std::string all;
  for (const auto& error : entries.error()) {
    all += error.object + ": " + error.cause + "\n";
  }
  return all;
}

TEST_CASE("a fleet file reads the same however it is encoded") {
  const std::string plain =
      "members:\n- name: a\n  kubeconfig: a.yaml\n  zones: [z]\n  labels: {example.com/n: '1'}\n";
  std::string with_returns = "\xEF\xBB\xBF";
  std::string wide = "\xFF\xFE";
  for (const char letter : plain) {
    with_returns += letter == '\n' ? "\r\n" : std::string(1, letter);
    wide += {letter, '\0'};
  }
  const std::string json = R"({"members": [{"name": "a", "kubeconfig": "a.yaml", "zones": ["z"],
                                            "labels": {"example.com/n": "1"}}]})";
  const std::string merged =
      "---\nmembers:\n- <<: {zones: [z], labels: {example.com/n: '1'}}\n  name: a\n  kubeconfig: "
      "a.yaml";
  for (const std::string& text : {plain, with_returns, wide, json, merged}) {
    const auto entries = parse_fleet_file(text, "fleets/f.yaml");
    REQUIRE(entries);
    REQUIRE(entries->size() == 1);
    CHECK(entries->front().name == "a");
    CHECK(entries->front().kubeconfig == "fleets/a.yaml");
    CHECK(entries->front().zones == std::vector<std::string>{"z"});
    CHECK(entries->front().labels.at("example.com/n") == "1");
  }
}

TEST_CASE("every mistake in a fleet file is reported with its line") {
  CHECK(fleet_errors("members:\n- name: a\n  lables: {}\n- name: a\n- region: 7\n") ==
        "f.yaml:3: unknown key \"lables\"\n"
        "f.yaml:4: the name a is also at f.yaml:2\n"
        "f.yaml:5: text is expected\n"
        "f.yaml:5: this member has no name\n");
  CHECK(fleet_errors("members:\n- name: a\n  zones: z\n") == "f.yaml:3: a list is expected\n");
  CHECK(fleet_errors("members:\n- name: a\n  zones: z\n  labels: l\n- region: r\n  name: a\n") ==
        "f.yaml:3: a list is expected\n"
        "f.yaml:4: a mapping is expected\n"
        "f.yaml:6: the name a is also at f.yaml:2\n");
  CHECK(fleet_errors("members:\n- name: a\n  labels: &l {n.o: 1}\n- name: b\n  labels: *l\n") ==
        "f.yaml:3: text is expected\nf.yaml:5: text is expected\n");
  CHECK(fleet_errors("schemaVersion: 2\nmembers: []\n").starts_with("f.yaml:1: this release"));
  CHECK(fleet_errors("members: []\n---\nmembers: []\n").ends_with("one YAML document\n"));
  CHECK(fleet_errors("") == "f.yaml: a mapping is expected\n");
}

TEST_CASE("a cluster name is derived from a context name, or is empty if none fits") {
  using commands::cluster_name_for;
  CHECK(cluster_name_for("edge--1") == "edge--1");
  CHECK(cluster_name_for("gke_Shop_eu-west1_web") == "gke-shop-eu-west1-web");
  CHECK(cluster_name_for("arn:aws:eks:eu-west-1:123456789012:cluster/web") == "web");
  CHECK(cluster_name_for("_admin@@edge.") == "admin-edge");
  CHECK(cluster_name_for("zürich").empty());
  CHECK(cluster_name_for("...").empty());
  CHECK(cluster_name_for(std::string(49, 'a')).empty());
}

}  // namespace
