#include "kubeio/http/managed_fields.hpp"

#include "kubeio/rest/requests.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::remote {
namespace {

TEST_CASE("only an object's own managedFields are stripped, and they are never written back") {
  const std::string sets =
      R"("managedFields":[{"fieldsV1":{"manager":"]"},"manager":"a\""},{"manager":"b","time":"t"}])";
  const auto thing = [&](const std::string& own) {
    return R"({"kind":"metadata","spec":{)" + sets + R"(,"metadata":{)" + sets +
           R"(}},"metadata":{"labels":{"managedFields":"x"},)" + own + R"(,"name":"n"}})";
  };
  const std::string whole = thing(sets);
  const std::string cut = thing(R"("managedFields":[{"manager":"a\""},{"manager":"b"}])");
  CHECK(without_field_sets(whole, Nesting::object) == cut);
  CHECK(without_field_sets(R"({"object":)" + whole + "}", Nesting::event) ==
        R"({"object":)" + cut + "}");
  CHECK(without_field_sets(R"({"items":[)" + whole + "," + whole + "]}", Nesting::list) ==
        R"({"items":[)" + cut + "," + cut + "]}");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_FALSE(parse_json(without_field_sets(whole.substr(0, size), Nesting::object)));
  }

  const ObjectRef ref{{"a.io/v1", "Thing", "things"}, "", "n"};
  const auto request = write_request({Verb::update, ref, "", Object(parse_json(cut).value())});
  const Json sent = parse_json(request.value().body).value();
  CHECK_FALSE(has(sent, "metadata.managedFields"));
  CHECK(has(sent, "spec.metadata.managedFields"));
}

}  // namespace
}  // namespace kubeio::remote
