#include "commands/printers/cluster_printer.hpp"

#include <doctest/doctest.h>

#include "commands/printers/sanitize.hpp"
#include "tests/unit/commands/parsed.hpp"

namespace {

using namespace commands;
using namespace std::chrono_literals;
using testing::parsed;

std::string print(const PrintOptions& options) {
  const ClusterPrinter::Clusters clusters{
      parsed(R"({"metadata": {"name": "e10", "creationTimestamp": "2030-01-01T00:00:00Z",
                   "labels": {"x.io/tier": "edge"}, "managedFields": [{"manager": "m"}]},
                 "spec": {"syncMode": "Push", "zones": ["a", "b"], "proxyURL": "http://u:pw@p:1"},
                 "status": {"kubernetesVersion": "v1.34.0", "memory": "1Gi",
                            "conditions": [{"type": "Ready", "status": "True"}]}})"),
      parsed(R"({"metadata": {"name": "e2", "deletionTimestamp": "2030-01-01T00:00:00Z"},
                 "spec": {"syncMode": "Pull", "taints": [{"key": "cluster.karmada.io/unschedulable"},
                                                         {"key": "cluster.karmada.io/not-ready"}]},
                 "status": {"memory": "512Mi",
                            "conditions": [{"type": "Ready", "status": "False", "reason": "Down\u001b"}]}})")};
  auto printer = ClusterPrinter::make(options);
  const auto text = printer ? printer->list(clusters, clusters[0].meta().created + 200s)
                            : kubeio::fail(printer.error());
  return text ? *text : "error: " + text.error().cause;
}

}  // namespace

TEST_CASE("the table has karmadactl's columns, then STATUS, and no empty cell") {
  CHECK(print({}) ==
        "NAME   CLUSTER   VERSION   MODE   READY   AGE         ADOPTION   STATUS\n"
        "e10    Karmada   v1.34.0   Push   True    3m20s       -          ok\n"
        "e2     Karmada   <none>    Pull   False   <unknown>   -          "
        "deleting,cordoned,Down\\u001b\n");
  CHECK(print({.output = "wide",
               .columns = {.show_labels = true, .labels = {"x.io/tier"}},
               .no_headers = true})
            .find("a,b      <none>   <none>   <none>   http://u:xxxxx@p:1   -     edge     "
                  "x.io/tier=edge   <unknown>   <unknown>   <unknown>   <unknown>   <unknown>   "
                  "ok\n") != std::string::npos);
}

TEST_CASE("each other output format is printed, and a wrong output option is an error") {
  const std::vector<std::pair<PrintOptions, std::string>> cases{
      {{.output = "name", .sort_by = "status.memory"},
       "cluster.cluster.karmada.io/e2\ncluster.cluster.karmada.io/e10\n"},
      {{.output = "jsonpath={.kind} {..managedFields}{.items[*].spec.syncMode}"}, "List Push Pull"},
      {{.output = "jsonpath={..manager}", .show_managed_fields = true}, "m"},
      {{.output = "jsonpath", .template_text = "{.kind}"}, "List"},
      {{.output = "jsonpath-as-json={.kind}"}, "[\n    \"List\"\n]\n"},
      {{.output = "custom-columns=N:.metadata.name,Z:{.spec.zones[*]}"},
       "N     Z\ne10   a,b\ne2    <none>\n"},
      {{.output = "kyaml"}, "---\n{\n  apiVersion: \"v1\",\n  items: [{\n    metadata: {\n"},
      {{.output = "go-template={{.kind}}"}, "error: Go templates are not supported"},
      {{.template_text = "{{.kind}}"}, "error: Go templates are not supported"},
      {{.output = "xml"}, "error: unknown output format"},
      {{.output = "jsonpath="}, "error: -o jsonpath needs =TEMPLATE"},
      {{.output = "custom-columns=NAME"}, "error: each custom column needs"},
      {{.output = "json", .columns = {.show_labels = true}}, "error: --show-labels cannot"},
      {{.sort_by = ".nothing"}, "error: no cluster has the field"}};
  for (const auto& [options, start] : cases) {
    CHECK(print(options).substr(0, start.size()) == start);
  }
}

TEST_CASE("durations are written as kubectl writes them") {
  const std::vector<std::tuple<kubeio::Duration, std::string, std::string>> cases{
      {-3s, "<invalid>", "<invalid>"},
      {-1s, "0s", "0s"},
      {119s, "119s", "1m"},
      {120s, "2m", "2m"},
      {179min, "179m", "2h"},
      {181min, "3h1m", "3h"},
      {47h, "47h", "1d"},
      {49h, "2d1h", "2d"},
      {24h * 729, "729d", "1y"},
      {24h * 731, "2y1d", "2y"},
      {24h * 3000, "8y", "8y"}};
  for (const auto& [duration, age, remaining] : cases) {
    CHECK(age_text(duration) == age);
    CHECK(remaining_text(duration) == remaining);
  }
}

TEST_CASE("printable text keeps letters, and escapes control characters and invalid UTF-8") {
  CHECK(printable("é✓😀\t\n") == "é✓😀\t\n");
  CHECK(printable("\r\x7f\xc2\x9b\xe2\x80\xae") == "\\u000d\\u007f\\u009b\\u202e");
  CHECK(printable("\xc0\x9b\xe2\x9c") == "\uFFFD\uFFFD\uFFFD\uFFFD");
  CHECK(shortened("ééé", 3) == "ééé");
  CHECK(shortened("éééé", 3) == "éé…");
}
