#include <doctest/doctest.h>

#include "kubeio/meta/table_row.hpp"
#include "kubeio/rest/replies.hpp"

namespace kubeio::remote {
namespace {

const ResourceType k_custom_tables{"db.example.com/v1", "Table", "tables", true};

std::string table_with(const std::string& fields) {
  return R"({"apiVersion":"meta.k8s.io/v1","kind":"Table","metadata":{"resourceVersion":"9"},)" +
         fields + "}";
}

TEST_CASE("a row without an object is named by its first cell") {
  const auto page = decode_table(
      table_with(R"("columnDefinitions":[{"name":"Name"}],"rows":[{"cells":["a"],"object":null}])"),
      k_custom_tables, "server");
  REQUIRE(page.value().items.size() == 1);
  CHECK(page->items[0].name() == "a");
  CHECK(page->items[0].text("apiVersion") == "db.example.com/v1");
  CHECK(table_columns(page->items[0]).size() == 1);
}

TEST_CASE("a server without Tables may reply with a list or an object, and with nothing else") {
  const std::string object =
      R"({"apiVersion":"db.example.com/v1","kind":"Table","metadata":{"name":"a"}})";
  for (const std::string& body : {object, R"({"items":[)" + object + "]}"}) {
    const auto page = decode_table(body, k_custom_tables, "server");
    REQUIRE(page.value().items.size() == 1);
    CHECK(page->items[0].name() == "a");
    CHECK(table_columns(page->items[0]).empty());
  }
  CHECK_FALSE(decode_table("<html>", k_custom_tables, "server"));
}

TEST_CASE("the columns of a watch's first event serve its later events") {
  Json columns;
  const auto event = [&](const std::string& fields) {
    const std::string line = R"({"type":"ADDED","object":)" + table_with(fields) + "}";
    return with_row_of_table(decode_event(line, k_custom_tables, "server").value(), k_custom_tables,
                             columns);
  };
  const WatchEvent first = event(R"("columnDefinitions":[{"name":"Name"},{"name":"Age"}])");
  CHECK(first.type == WatchEvent::Type::bookmark);
  CHECK(first.object.meta().resource_version == "9");
  const WatchEvent later = event(R"("rows":[{"cells":["a","1s"],"object":{"metadata":{}}}])");
  CHECK(later.type == WatchEvent::Type::changed);
  CHECK(table_columns(later.object).size() == 2);
  CHECK(table_cells(later.object).at(1)->text() == "1s");
}

}  // namespace
}  // namespace kubeio::remote
