// Tests that `Json`, which shares its parts by copy-on-write, behaves as if each copy were deep.

#include <random>
#include <stdexcept>

#include "kubeio/json/json.hpp"
#include "kubeio/json/library.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

Json read_json(const std::string& text) {
  return value_of(parse_json(text));
}

TEST_CASE("a change to a copy affects no other value") {
  const std::string text = R"({"a":{"list":[1,{"deep":"x"}]},"b":"y"})";
  const Json original = read_json(text);
  Json copy = original;
  copy["a"]["list"][1]["deep"].edit_text() += "!";
  copy["a"]["list"].push_back(2);
  copy.erase("b");
  CHECK(to_text(copy) == R"({"a":{"list":[1,{"deep":"x!"},2]}})");
  CHECK(to_text(original) == text);
  CHECK(to_text(read_json(text)) == text);
}

TEST_CASE("a reference taken before a copy does not write into the copy") {
  Json json = read_json(R"({"a":{"n":1}})");
  Json& inner = json["a"];
  const Json copy = json;
  inner["n"] = 2;
  CHECK(integer_at(json, "a.n") == 2);
  CHECK(integer_at(copy, "a.n") == 1);
}

TEST_CASE("a reference taken before array_of does not write into a copy of the array") {
  std::vector<Json> items = {read_json(R"({"n":1})"), 1};
  Json& member = items[0]["n"];
  Json& item = items[1];
  const Json array = Json::array_of(std::move(items));
  const Json copies = Json::array({array});
  member = 2;
  item = 2;
  CHECK(to_text(array) == R"([{"n":2},2])");
  CHECK(to_text(copies) == R"([[{"n":1},1]])");
}

TEST_CASE("a value can be updated and patched with a part of itself, or with its parent") {
  const std::string text = R"({"a":{"a":null,"b":{"c":1}},"b":{"d":2}})";
  const auto edited = [&](auto edit) {
    Json json = read_json(text);
    edit(json);
    return to_text(json);
  };
  CHECK(edited([](Json& json) { json.update(json["a"]); }) == R"({"a":null,"b":{"c":1}})");
  CHECK(edited([](Json& json) { json.merge_patch(json["a"]); }) == R"({"b":{"c":1,"d":2}})");
  CHECK(edited([](Json& json) { json.update(json); }) == text);
  CHECK(edited([](Json& json) {
          Json& part = json["b"];
          part.merge_patch(json);
        }) == R"({"a":{"a":null,"b":{"c":1}},"b":{"a":{"b":{"c":1}},"b":{"d":2},"d":2}})");
}

TEST_CASE("a reference to an object's field stays valid while others are added and erased") {
  Json json = read_json(R"({"m":1,"z":2})");
  Json& first = json["m"];
  Json& added = json["n"];
  for (int n = 0; n < 100; ++n) {
    json["k" + std::to_string(n)] = n;
  }
  json.erase("z");
  first = "one";
  added = "two";
  CHECK(json.size() == 102);
  CHECK(text_at(json, "m") + text_at(json, "n") == "onetwo");
  CHECK(integer_at(json, "k57") == 57);
}

TEST_CASE("equal parts of parsed documents are stored once") {
  const Json one = read_json(R"({"name":"a","labels":{"tier":"web"}})");
  const Json other = read_json(R"({"labels":{"tier":"web"},"name":"b"})");
  CHECK(&at(one, "labels.tier") == &at(other, "labels.tier"));
}

TEST_CASE("keys are sorted, and the last of two duplicate keys wins") {
  CHECK(to_text(read_json(R"({"b":1,"":0,"a":2,"b":3})")) == R"({"":0,"a":2,"b":3})");
}

TEST_CASE("numbers compare by value, and keep their form") {
  CHECK(read_json("[1]") == read_json("[1.0]"));
  CHECK(read_json("[1]") != read_json("[true]"));
  CHECK(to_text(read_json("[[1],[1.0],9007199254740993]")) == "[[1],[1.0],9007199254740993]");
}

TEST_CASE("an operation that does not fit the value's type throws") {
  Json text = "x";
  CHECK_THROWS_AS(text["key"] = 1, std::domain_error);
  CHECK_THROWS_AS(text.push_back(1), std::domain_error);
  CHECK_THROWS_AS(Json(1).update(Json::object()), std::domain_error);
  CHECK_THROWS_AS(static_cast<void>(Json::array().front()), std::domain_error);
}

TEST_CASE("any sequence of edits and copies gives the same result as nlohmann::json") {
  std::mt19937 random(1);
  const auto key = [&] { return std::string(1, static_cast<char>('a' + random() % 4)); };
  std::vector<Json> values(4, Json::object());
  std::vector<nlohmann::json> trees(4, nlohmann::json::object());
  for (int step = 0; step < 3000; ++step) {
    const std::size_t one = random() % values.size();
    const std::size_t other = random() % values.size();
    const Json given = values[other];
    const nlohmann::json given_tree = trees[other];
    Json* value = &values[one];
    nlohmann::json* tree = &trees[one];
    for (std::string name = key(); value->contains(name) && (*tree)[name].is_object();
         name = key()) {
      value = &(*value)[name];
      tree = &(*tree)[name];
    }
    const std::string name = key();
    if (const auto choice = random() % 5; choice == 0) {
      (*value)[name] = step % 3;
      (*tree)[name] = step % 3;
    } else if (choice == 1 && given_tree.dump().size() < 200) {
      value->set(name, given);
      (*tree)[name] = given_tree;
    } else if (choice == 2) {
      values[one].intern();
    } else if (choice == 3) {
      values[one].seal();
    } else {
      value->erase(name);
      tree->erase(name);
    }
    REQUIRE(to_text(values[one]) == trees[one].dump());
    REQUIRE(to_text(values[other]) == trees[other].dump());
    REQUIRE((values[one] == values[other]) == (trees[one] == trees[other]));
  }
}

}  // namespace
}  // namespace kubeio::test
