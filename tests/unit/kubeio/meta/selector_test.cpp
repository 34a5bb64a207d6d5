#include "kubeio/meta/selector.hpp"

#include "kubeio/base/text.hpp"
#include "kubeio/yaml/yaml.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

Result<Selector> from_yaml(std::string_view text) {
  return read_selector(value_of(parse_yaml(text)));
}

TEST_CASE("selectors match as Kubernetes' do") {
  const StringMap labels = {{"tier", "web"}, {"a.io/size", "10"}, {"blank", ""}, {"in", "in"}};
  for (const std::string text :
       {"", " ", "tier", "!zone", "tier=web", " tier == web ", "tier!=db", "zone!=a", "blank=",
        "blank=,tier", "tier in (db, web)", "tier notin(db)", "zone notin (a)", "blank in ()",
        "blank in (a,)", "a.io/size>9", "a.io/size<11", "in in (in)", "tier=web,!zone,blank"}) {
    CHECK_MESSAGE(value_of(parse_selector(text)).matches(labels), text);
  }
  for (const std::string text :
       {"zone", "!tier", "tier=db", "tier!=web", "zone=", "zone in (a)", "tier notin (web)",
        "a.io/size>10", "a.io/size<10", "tier>1", "tier<1", "zone<1", "tier=web,zone"}) {
    CHECK_MESSAGE(!value_of(parse_selector(text)).matches(labels), text);
  }
}

TEST_CASE("a bad selector is a usage error that shows where the mistake is") {
  for (const std::string text :
       {",", "a,", "a,,b", "=a", "!", "!a=b", "a b", "a=b c", "a===b", "a in", "a in b", "a in (b",
        "a in (b c)", "a>", "a>b", "a>-1", "-a", "a=-b"}) {
    INFO(text);
    CHECK(error_of(parse_selector(text)).kind == ErrorKind::usage);
  }
  CHECK(error_of(parse_selector("a in (b c)")).cause ==
        R"x(in the selector "a in (b c)": expected ',' or ')' before "c)")x");
}

TEST_CASE("an empty LabelSelector matches everything, and a null one matches nothing") {
  CHECK(value_of(from_yaml("{}")).matches({}));
  CHECK_FALSE(value_of(from_yaml("null")).matches({}));
  CHECK_FALSE(value_of(from_yaml("null")).matches({{"", ""}}));
}

TEST_CASE("a malformed LabelSelector is an error, not a match for everything") {
  for (const std::string text :
       {"[]", "a=b", "matchLabels: [a]", "matchLabels: {a: 1}", "matchLabels: {-a: b}",
        "matchExpressions: {key: a}", "matchExpressions: [{key: a, operator: Gt, values: ['1']}]",
        "matchExpressions: [{key: a, operator: NotIn}]", "matchExpressions: [{operator: Exists}]",
        "matchExpressions: [{key: a, operator: Exists, values: [b]}]",
        "matchExpressions: [{key: a, operator: In, values: [1]}]"}) {
    CHECK_MESSAGE(!from_yaml(text), text);
  }
}

/// One requirement, as selector text and as an item of `matchExpressions`, and whether the test's
/// labels satisfy it.
struct Sample {
  std::string text;
  std::string expression;
  bool holds = false;
};

Sample sample(Dice& dice, const StringMap& labels) {
  const auto key = dice.pick({"a", "b", "x.io/c"});
  const auto values = dice.pick({"p", "q", "p,r", "q,r"});
  const bool exists = labels.contains(key);
  const bool is_in = exists && has_text(values, labels.at(key));
  const auto expression = "{key: " + key + ", operator: ";
  const Sample samples[] = {
      {key, expression + "Exists}", exists},
      {"!" + key, expression + "DoesNotExist}", !exists},
      {key + " in (" + values + ")", expression + "In, values: [" + values + "]}", is_in},
      {key + " notin (" + values + ")", expression + "NotIn, values: [" + values + "]}", !is_in}};
  return samples[dice.below(std::size(samples))];
}

TEST_CASE("a selector, as text or as a LabelSelector, matches if all its requirements hold") {
  Dice dice;
  for (int i = 0; i < 300; ++i) {
    StringMap labels = {{"fixed", "v"}};
    for (auto count = dice.below(4); count > 0; --count) {
      labels[dice.pick({"a", "b", "x.io/c"})] = dice.pick({"p", "q", "r"});
    }
    const auto fixed = dice.pick({"v", "v", "v", "w"});
    std::string text = "fixed=" + fixed;
    std::string object = "{matchLabels: {fixed: " + fixed + "}, matchExpressions: [";
    bool expected = fixed == "v";
    for (auto count = dice.below(3); count > 0; --count) {
      const Sample next = sample(dice, labels);
      text += dice.pick({",", " , "}) + next.text;
      object += next.expression + ",";
      expected = expected && next.holds;
    }
    INFO(text);
    CHECK(value_of(parse_selector(text)).matches(labels) == expected);
    CHECK(value_of(from_yaml(object + "]}")).matches(labels) == expected);
  }
}

TEST_CASE("only blank text parses to a selector with no requirements") {
  Dice dice;
  for (int i = 0; i < 2000; ++i) {
    const auto text = dice.text("ain1 =!<>(),", 8);
    const auto selector = parse_selector(text);
    CHECK_MESSAGE((selector && selector->requirements.empty()) == trim(text).empty(), text);
  }
}

}  // namespace
}  // namespace kubeio::test
