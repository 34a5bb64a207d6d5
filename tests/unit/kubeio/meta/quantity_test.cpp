#include "kubeio/meta/quantity.hpp"

#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

Quantity quantity(std::string_view text) {
  return value_of(parse_quantity(text));
}

TEST_CASE("quantities are rewritten as an API server rewrites them") {
  const std::pair<std::string, std::string> cases[] = {{"0", "0"},
                                                       {"-0Gi", "0"},
                                                       {"0.5", "500m"},
                                                       {".5", "500m"},
                                                       {"+2.", "2"},
                                                       {"1000m", "1"},
                                                       {"1500", "1500"},
                                                       {"2000", "2k"},
                                                       {"1024", "1024"},
                                                       {"1.5G", "1500M"},
                                                       {"1E", "1E"},
                                                       {"1.5Gi", "1536Mi"},
                                                       {"1024Mi", "1Gi"},
                                                       {"-2048Ki", "-2Mi"},
                                                       {"0.5Ki", "512"},
                                                       {"0.9765625Ki", "1k"},
                                                       {"1.1Ki", "1126400m"},
                                                       {"1e3", "1e3"},
                                                       {"1E+4", "10e3"},
                                                       {"1e2", "100"},
                                                       {"5e-1", "500e-3"},
                                                       {"2000000n", "2m"},
                                                       {"3000u", "3m"},
                                                       {"7Ei", "7Ei"},
                                                       {"8Ei", "9223372036854775807"}};
  for (const auto& [text, canonical] : cases) {
    CHECK(format_quantity(quantity(text)) == canonical);
  }
}

TEST_CASE("a quantity is rounded away from zero and capped") {
  CHECK(quantity("1n") == quantity("1m"));
  CHECK(quantity("-0.0011") == quantity("-2m"));
  CHECK(quantity("1." + std::string(60, '0') + "1") == quantity("1001m"));
  CHECK(quantity("1e-2000000000") == quantity("1m"));
  CHECK(quantity("1e2000000000") == quantity("9223372036854775807"));
  CHECK(quantity(std::string(60, '9')) == quantity("9223372036854775807"));
  CHECK(quantity("0e2000000000") == Quantity());
}

TEST_CASE("a bad quantity is an error") {
  for (const std::string text : {"", "-", ".", "Gi", "1K", "1gi", "1GB", "1 Gi", " 1", "1.2.3",
                                 "1e", "1e1.5", "1e--1", "1e99999999999", "--1", "0x10"}) {
    CHECK_MESSAGE(!parse_quantity(text), text);
  }
}

TEST_CASE("quantities compare by value, and add up without overflow") {
  CHECK(quantity("1Ki") == quantity("1.024k"));
  CHECK(quantity("1G") < quantity("1Gi"));
  CHECK(quantity("-1") < quantity("1m"));
  CHECK(format_quantity(quantity("1") + quantity("250m")) == "1250m");
  Quantity total;
  for (int i = 0; i < 1024; ++i) {
    total = total + quantity("4Ei");
  }
  CHECK(format_quantity(total) == "4096Ei");
  CHECK(format_quantity(total + quantity("1m")) == "4722366482869645213696001m");
}

TEST_CASE("any quantity keeps its value in canonical form, and sums are exact") {
  Dice dice;
  for (int i = 0; i < 1000; ++i) {
    const auto suffix = dice.pick({"m", "", "k", "G", "T", "Ki", "Gi", "Ti", "e2", "e-1"});
    const auto first = dice.below(100'000);
    const auto second = dice.below(100'000);
    const auto sum =
        quantity(std::to_string(first) + suffix) + quantity(std::to_string(second) + suffix);
    INFO(first, " + ", second, suffix);
    CHECK(sum == quantity(std::to_string(first + second) + suffix));

    std::string text = dice.pick({"", "-"}) + std::to_string(first) + ".";
    text += dice.text("0123456789", 6) + suffix;
    INFO(text);
    CHECK(quantity(format_quantity(quantity(text))) == quantity(text));
  }
}

}  // namespace
}  // namespace kubeio::test
