#include <algorithm>
#include <array>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/overrides/overriders.hpp"
#include "kubeio/yaml/yaml.hpp"
#include "tests/unit/kubeio/checks.hpp"

using namespace core;

namespace {

/// Applies one operation of a field overrider to `text`, whose `form` is "json" or "yaml". Returns
/// the new text, or the error's cause.
std::string patched_text(const char* form, const std::string& text,
                         const std::string& path = "/site", const Json& value = "edge",
                         const std::string& verb = "replace") {
  Json json = {{"data", {{"file", text}, {"other", text}}}};
  const Json operation = {{"subPath", path}, {"operator", verb}, {"value", value}};
  const Json overrider = {{"fieldPath", "/data/file"}, {form, Json::array({operation})}};
  const auto done = apply_overriders(json, {{"fieldOverrider", Json::array({overrider})}});
  CHECK(kubeio::text_at(json, "data.other") == text);
  return done ? kubeio::text_at(json, "data.file") : done.error().cause;
}

/// Scalars that an override must leave as they are written. Karmada fails on each of them, or
/// rewrites it in a form that some YAML parser reads as another value or type.
const std::vector<std::string> k_kept_yaml = {"18000000000000000001",
                                              "-9223372036854775809",
                                              "123456789012345678901234567890",
                                              "0644",
                                              "089",
                                              "0o14",
                                              "0b101",
                                              "1_000",
                                              "-0x1F",
                                              "0xFFFFFFFFFFFFFFFFFF",
                                              "2.0",
                                              "-0.0",
                                              "1e3",
                                              "1.5e3",
                                              "1.0e+3",
                                              "1e999",
                                              "0.00001",
                                              "3.14159265358979323846",
                                              "-.5",
                                              ".inf",
                                              "-.inf",
                                              ".NaN",
                                              "yes",
                                              "No",
                                              "on",
                                              "OFF",
                                              "y",
                                              "12:30",
                                              "-1:20:30.5",
                                              "2024-01-31",
                                              "2024-01-31T10:00:00Z",
                                              "2024-1-2 10:00:00 -5",
                                              "\"2024-01-31 10:00:00\"",
                                              "\"1e999\"",
                                              "\"=\"",
                                              "\"<<\"",
                                              "\"0644\"",
                                              "\"no\"",
                                              "\"\"",
                                              "!Ref name",
                                              "!!binary /w==",
                                              "!!float \"1\"",
                                              "!<urn:a> b",
                                              "\"a\\Nb\\L\\x80\\uFEFF\""};

}  // namespace

TEST_CASE("a YAML override leaves a number beyond 64 signed bits as it is") {
  CHECK(patched_text("yaml", "seed: 18000000000000000001\nsite: none\n") ==
        "seed: 18000000000000000001\nsite: edge\n");
}

TEST_CASE("a YAML override rewrites a scalar as Karmada does, if the value stays the same") {
  const std::pair<std::string, std::string> cases[] = {{"0.50", "0.5"},
                                                       {"1234567.80", "1.2345678e+06"},
                                                       {"1.5e-3", "0.0015"},
                                                       {"+7", "7"},
                                                       {"0x1F", "31"},
                                                       {"TRUE", "true"},
                                                       {"~", "null"},
                                                       {"'b''\n\n\n  '", "|+\n  b'\n"},
                                                       {"'b\n\n\n  '", "|+\n  b\n"},
                                                       {"&x '\n\n  '", "|2+\n"},
                                                       {"'on'", "\"on\""},
                                                       {"\"word\"", "word"},
                                                       {"!!str 5", "\"5\""},
                                                       {"1.2.3", "1.2.3"},
                                                       {"'8080:80'", "8080:80"}};
  for (const auto& [before, after] : cases) {
    CHECK(patched_text("yaml", "a: " + before + "\nsite: x") == "a: " + after + "\nsite: edge\n");
  }
}

TEST_CASE("a YAML override keeps keys, tags, merges and further documents") {
  CHECK(patched_text("yaml", "80: a\non: {site: x}\nyes: b\n", "/on/site") ==
        "80: a\non:\n  site: edge\nyes: b\n");
  CHECK(patched_text("yaml", "{a1000: 1, a101: 2, site: x}") == "a101: 2\na1000: 1\nsite: edge\n");
  CHECK(patched_text("yaml", "on: x\n", "/true") == "on: edge\n");
  CHECK(patched_text("yaml", "80: a\nb: c\n", "/80", {}, "remove") == "b: c\n");
  CHECK(patched_text("yaml", "a: !If [b, !Map {c: d}]\n", "/a/1/c") ==
        "a: !If\n  - b\n  - !Map\n    c: edge\n");
  CHECK(patched_text("yaml", "a: &x {b: 1, site: 2}\nc: {b: 3, <<: *x}\n", "/c/site") ==
        "a:\n  b: 1\n  site: 2\nc:\n  b: 3\n  site: edge\n");
  CHECK(patched_text("yaml", "site: x\n---\nsite: no\n") == "site: edge\n---\nsite: no\n");
  CHECK(patched_text("yaml", "site: x\n", "/site", "no") == "site: \"no\"\n");
  CHECK(patched_text("yaml", "site: x\n", "/a/b") ==
        "it cannot replace /a/b: there is no such path");
  CHECK(patched_text("yaml", "") == "it cannot replace /site");
  CHECK(
      patched_text("yaml", "site: 'x\n").starts_with("/data/file cannot be read: not valid YAML"));
}

TEST_CASE("a field override changes its target, and leaves the text of other values as it is") {
  const std::vector<std::string> kept_json = {"18000000000000000001",
                                              "123456789012345678901234567890",
                                              "0.10000000000000000001",
                                              "1.10",
                                              "2.0",
                                              "-0",
                                              "1E+3",
                                              "1e999",
                                              "true",
                                              "null",
                                              "{}",
                                              "[]",
                                              R"("\u00e9\/")",
                                              R"("\ud800")",
                                              R"("a\": 1\\")",
                                              R"("12")",
                                              "\"\u00e9\""};
  kubeio::test::Dice dice;
  for (int round = 0; round < 400; ++round) {
    const bool is_yaml = round % 2 == 0;
    const auto& forms = is_yaml ? k_kept_yaml : kept_json;
    const auto write = [&](const std::vector<std::string>& v) {
      return is_yaml
                 ? fmt::format("a: {}\nb:\n- {}\n- c: {}\n  d: {}\n", v[0], v[1], v[2], v[3])
                 : fmt::format(R"({{"a":{},"b":[{},{{"d":{},"c":{}}}]}})", v[0], v[1], v[3], v[2]);
    };
    std::vector<std::string> values(4);
    std::generate(values.begin(), values.end(), [&] { return forms[dice.below(forms.size())]; });
    const std::string before = write(values);
    const std::size_t target = dice.below(values.size());
    values[target] = "7";
    const char* path = std::array{"/a", "/b/0", "/b/1/c", "/b/1/d"}[target];
    REQUIRE(patched_text(is_yaml ? "yaml" : "json", before, path, 7) == write(values));
  }
}

TEST_CASE("a YAML override preserves the value of any string that it does not target") {
  const std::vector<std::string> pieces = {" ",
                                           "  ",
                                           "\n",
                                           "\n",
                                           "\t",
                                           "\r",
                                           ":",
                                           "#",
                                           "-",
                                           "?",
                                           "'",
                                           "\"",
                                           "\\",
                                           "|",
                                           "{",
                                           ",",
                                           "%",
                                           "---",
                                           "0",
                                           "1",
                                           ".",
                                           "e",
                                           "no",
                                           "\x7f",
                                           "\xc2\x85",
                                           "\u00a0",
                                           "\u00e9",
                                           "\u2028",
                                           "\ufeff",
                                           "\U0001F600",
                                           std::string(70, 'w')};
  kubeio::test::Dice dice;
  const auto any_string = [&] {
    std::string text;
    for (auto count = dice.below(7); count > 0; --count) {
      text += pieces[dice.below(pieces.size())];
    }
    return text;
  };
  for (int round = 0; round < 1500; ++round) {
    Json document = {{"site", "none"}, {"list", Json::array({any_string()})}, {"z", any_string()}};
    document["map"][any_string()] = round % 2 == 0 ? Json(any_string()) : Json::array({1, 2});
    const std::string after = patched_text("yaml", kubeio::to_yaml(document));
    INFO(after);
    document["site"] = "edge";
    REQUIRE(kubeio::to_text(kubeio::test::value_of(kubeio::parse_yaml(after))) ==
            kubeio::to_text(document));
  }
}

TEST_CASE("a JSON override refuses what is not JSON") {
  for (const char* text : {R"({"site":01})", R"({"site":1.})", R"({"site":"\x"})",
                           R"({"site":1"a"})", R"({"site":"a)", "{1:2}", ""}) {
    CAPTURE(text);
    CHECK(patched_text("json", text).starts_with("/data/file cannot be read: not valid JSON"));
  }
}
