#include "kubeio/yaml/yaml.hpp"

#include "kubeio/yaml/go_yaml.hpp"
#include "kubeio/yaml/kyaml.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

using namespace std::string_literals;
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

void check_reads_as(Cases cases) {
  for (const auto& row : cases) {
    INFO(row.first);
    CHECK(to_text(value_of(parse_yaml(row.first))) == row.second);
  }
}

TEST_CASE("YAML scalars have the types that Go gives them") {
  check_reads_as({
      {"[y, Yes, ON, true, n, No, OFF, false]", "[true,true,true,true,false,false,false,false]"},
      {"[yEs, 'yes', \"1\", !!str 2, !!int '3']", R"(["yEs","yes","1","2",3])"},
      {"[~, null, 'null', !!binary Zm9v]", R"([null,null,"null","foo"])"},
      {"[010, 0o10, 0x1f, 0b11, 1_000, +5, -7, 08, 0]", "[8,8,31,3,1000,5,-7,8,0]"},
      {"[1e3, 2.0, .5, -1.5E-1, 18446744073709551615]",
       "[1000,2,0.5,-0.15,1.8446744073709552e+19]"},
      {"[1.2.3, 0x, 1e, _1, 500m, +inf, --1, .]",
       R"(["1.2.3","0x","1e","_1","500m","+inf","--1","."])"},
      {"- 2024-01-31\n- 12:30\n- |\n  1\n", R"(["2024-01-31","12:30","1\n"])"},
      {"{1: a, on: b, c: }", R"({"1":"a","c":null,"true":"b"})"},
      {"{\n\t\"a\":[1,\"\\u00e9\\/\"]\n}\n", R"({"a":[1,"é/"]})"},
      {R"("\_é\N")", "\"\u00a0é\xc2\x85\""},
      {"a: |+\n  x\n\n", R"({"a":"x\n\n"})"},
      {"a: |\n  x", R"({"a":"x"})"},
  });
}

TEST_CASE("YAML keys, merges and aliases follow Go") {
  check_reads_as({
      {"{a: 1, a: 2}", R"({"a":2})"},
      {"[&x {a: 1}, *x]", R"([{"a":1},{"a":1}])"},
      {"{a: 0, <<: {a: 1, b: 1}, b: 2}", R"({"a":1,"b":2})"},
      {"[&x {a: 1}, {<<: [*x, {a: 2, b: 2}]}]", R"([{"a":1},{"a":1,"b":2}])"},
      {"a:\n? b\nc: {d, e: }\nf:", R"({"a":null,"b":null,"c":{"d":null,"e":null},"f":null})"},
      {"{'<<': 1}", R"({"<<":1})"},
  });
}

TEST_CASE("YAML may have a byte order mark, UTF-16 and CRLF") {
  check_reads_as({{"k: v\xC2\x85l: |\r  w\r", R"({"k":"v","l":"w\n"})"},
                  {"\xEF\xBB\xBFk: v\r\nl: w\r\n", R"({"k":"v","l":"w"})"},
                  {"\xFF\xFEk\0:\0 \0\xE9\0"s, R"({"k":"é"})"},
                  {"\xFE\xFF\0k\0:\0 \0v"s, R"({"k":"v"})"}});
}

TEST_CASE("empty YAML documents are left out") {
  check_reads_as({{"", "null"}, {"# nothing\n", "null"}, {"a: 1\n---\nb: 2\n", R"({"a":1})"}});
  const auto documents = value_of(parse_yaml_documents("---\na: 1\n---\n# none\n---\nb: 2\n...\n"));
  REQUIRE(documents.size() == 2);
  CHECK(integer_at(documents[1], "b") == 2);
}

TEST_CASE("invalid YAML gives a usage error that has the line, and does not quote the input") {
  const Cases cases = {{"a: 1\nb: c: hunter2\n", "line 2"},
                       {"a: 1\nb: \"hunter2\n", "line 2: a quote is still open"},
                       {"a: 'hunter2", "a quote is still open"},
                       {"a: [hunter2\n", "line 1"},
                       {"a: *hunter2", "anchor"},
                       {"a: 1\nb: \xff\n", "line 2: it is not UTF-8"},
                       {"a: \0"s, "not UTF-8"},
                       {",", "cannot start"},
                       {"```yaml\na: 1\n```\n", "line 1: unknown token (column 1)"},
                       {"{\n  // hunter2\n  \"a\": 1\n}", "line 2: a key must be a string"},
                       {"a:\u00a0hunter2\nb: 1\n", "line 2: illegal map value (column 2)"},
                       {"a:\n- b: 1\n\tc: hunter2\n", "line 3: illegal tab"},
                       {"a: 1\nb:hunter2\n", "line 2: a key needs a colon"},
                       {"a:\n  b: 1\n  hunter2\nc: 1", "line 4"},
                       {"a: 1\n% b: hunter2\nc: 1", "line 2: a line cannot start"},
                       {"a: 1\nb: hunter2\x04", "line 2: it holds a control character"},
                       {"a: hunter2\u2028\nb: 1", "line separator"},
                       {"&a [*a]", "contains it"},
                       {"<<: 1", "takes a map"},
                       {"[a]: b", "a key must be"},
                       {"a: .inf", "finite"},
                       {std::string(1000, '[') + std::string(1000, ']'), "deeper than 400"}};
  for (const auto& row : cases) {
    INFO(row.first);
    const Error error = error_of(parse_yaml(row.first));
    CHECK(error.kind == ErrorKind::usage);
    check_mentions(error, {row.second});
    CHECK_FALSE(has_text(error.cause, "hunter2"));
    CHECK_FALSE(parse_yaml_documents(row.first));
  }
  CHECK_FALSE(parse_yaml_documents("a: 1\n---\n,"));
}

TEST_CASE("YAML aliases cannot multiply a document's size or depth") {
  std::string wide = "- &0 " + std::string(1000, 'x') + "\n";
  std::string deep = "- &0 x\n";
  for (int i = 1; i < 40; ++i) {
    const auto anchor = "- &" + std::to_string(i) + " ";
    const auto alias = "*" + std::to_string(i - 1);
    wide += anchor + "[" + alias + ", " + alias + "]\n";
    deep += anchor + std::string(100, '[') + alias + std::string(100, ']') + "\n";
  }
  check_mentions(error_of(parse_yaml(wide)), {"aliases expand"});
  check_mentions(error_of(parse_yaml(deep)), {"deeper"});
}

TEST_CASE("the line of each YAML key and item is known") {
  YamlLines lines;
  REQUIRE(parse_yaml("# top\na:\n- b: 1\n\n  c: 2\n- 3\n", lines));
  CHECK(lines == YamlLines{{"a", 2}, {"a.0", 3}, {"a.0.b", 3}, {"a.0.c", 5}, {"a.1", 6}});
}

TEST_CASE("YAML is written in blocks, with quotes where a string would change its type") {
  const Json json = value_of(parse_json(R"({"a": {"b": [1, -1.5, true, null], "c": [], "d": {}},
      "on": ["no", "010", "", "null", "1e3", "2024-01-31T00:00:00Z", "12:30", "10.0.0.1:80", "a\nb"]})"));
  CHECK(to_yaml(json) == R"(a:
  b:
    - 1
    - -1.5
    - true
    - null
  c: []
  d: {}
"on":
  - "no"
  - "010"
  - ""
  - "null"
  - "1e3"
  - "2024-01-31T00:00:00Z"
  - "12:30"
  - 10.0.0.1:80
  - "a\nb"
)");
}

TEST_CASE("the YAML writers agree on which strings need quotes") {
  const auto check_quoted = [](const std::string& text, bool is_quoted) {
    INFO(text);
    CHECK((to_yaml(text) != text + "\n") == is_quoted);
    CHECK((to_go_yaml(text) != text + "\n") == is_quoted);
  };
  for (const char* text : {"", "off", "1e999", "-1:20", "2024-1-2", "<<", "?", "---a", "a: b"}) {
    check_quoted(text, true);
  }
  for (const char* text : {"word", "8080:80", "1-2", "1.2.3", "?a", "-a", "a:b"}) {
    check_quoted(text, false);
  }
  CHECK(to_kyaml({{"a/b", 1}, {"nO", 2}, {"null", 3}}) ==
        "---\n{\n  a/b: 1,\n  \"nO\": 2,\n  \"null\": 3,\n}\n");
}

TEST_CASE("written YAML escapes the characters that Go's parser misreads, but no letters") {
  CHECK(to_yaml(Json::array({"\x7f", "\u2028", "é"})) == "- \"\\x7f\"\n- \"\\u2028\"\n- \"é\"\n");
}

TEST_CASE("any string that is written as a YAML key or value reads back the same") {
  Dice dice;
  for (int i = 0; i < 1500; ++i) {
    auto text = dice.text("01.e-+_xyn~:#?,[]{}&*!|>'\"%@`<\\ \t\r\n\x01", 4);
    text += dice.pick({"", "", "", "é", "\u00a0", "\uFFFF", "\uFDD0", "\U0001FFFE"});
    text.append(i % 100 == 0 ? 600 : 0, '\x01');
    Json json;
    json[text][0] = text;
    INFO(to_yaml(json));
    CHECK(to_text(value_of(parse_yaml(to_yaml(json)))) == to_text(json));
  }
}

}  // namespace
}  // namespace kubeio::test
