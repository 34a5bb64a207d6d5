#include "kubeio/rest/unparsable.hpp"

#include "kubeio/rest/replies.hpp"
#include "kubeio/rest/requests.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::remote {
namespace {

TEST_CASE("an unparsable value blocks updates of its own object, but no list or watch") {
  const ResourceType type{"a.io/v1", "Thing", "things"};
  const auto thing = [](const std::string& value) {
    return R"({"metadata": {"name": "a"}, "spec": {"odd": )" + value +
           R"(, "z": [true, -1e3, "]\""]}})";
  };
  const auto update = [&](const Object& object) {
    return write_request({.verb = Verb::update, .ref = object.ref(type), .body = object});
  };
  for (const std::string& value :
       {std::string(10'000, '[') + R"("]")" + std::string(10'000, ']'), std::string("1e999"),
        std::string(R"("\ud800")"), std::string("{\"\xff\": 1}")}) {
    INFO(value.substr(0, 20));
    const Page page = test::value_of(
        decode_page(R"({"items": [)" + thing(value) + "," + thing("1") + "]}", type, "s"));
    REQUIRE(page.items.size() == 2);
    CHECK(at(page.items[0].json(), "spec.z") == at(page.items[1].json(), "spec.z"));
    test::check_mentions(test::error_of(update(page.items[0])), {"deeper than 500"});
    CHECK(update(page.items[1]));

    const WatchEvent event = test::value_of(
        decode_event(R"({"type": "ADDED", "object": )" + thing(value) + "}", type, "s"));
    CHECK(event.object.name() == "a");
    CHECK_FALSE(update(event.object));
    CHECK(write_request({.verb = Verb::remove, .ref = event.object.ref(type), .if_uid = "u"}));
  }
}

TEST_CASE("a truncated reply is an error, even though unparsable values are tolerated") {
  const std::string whole = R"({"items": [{"a": 1e999, "b": "x\"y"}, 12]})";
  CHECK(parse_reply(whole));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_FALSE(parse_reply(whole.substr(0, size)));
  }
  CHECK_FALSE(parse_reply("{\"items\": " + std::string(1000, '[')));
}

}  // namespace
}  // namespace kubeio::remote
