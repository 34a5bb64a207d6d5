// Tests the helpers for text, times and durations.
#include "kubeio/base/text.hpp"

#include "kubeio/base/time.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

TEST_CASE("split keeps empty parts, and join undoes it") {
  CHECK(split("", ':').empty());
  CHECK(split(":a::b:", ':') == Texts{"", "a", "", "b", ""});
  CHECK(join({"", "a", "", "b", ""}, ":") == ":a::b:");
  CHECK(join({}, ":").empty());
}

TEST_CASE("text is trimmed, converted to lower case and found in a list") {
  CHECK(std::string(trim(" \t a b\r\n")) == "a b");
  CHECK(trim(" \n").empty());
  CHECK(lower_case("HTTPS://É") == "https://É");
  CHECK(contains({"a", "bc"}, "bc"));
  CHECK_FALSE(contains({"a", "bc"}, "b"));
}

TEST_CASE("counts and long lists read as English") {
  CHECK(counted(0, "Work") == "0 Works");
  CHECK(counted(1, "Work") == "1 Work");
  CHECK(first_few({"a", "b", "c", "d", "e"}) == "a, b, c, d, e");
  CHECK(first_few({"a", "b", "c", "d", "e", "f", "g"}) == "a, b, c, d, e and 2 more");
}

TEST_CASE("a shell word is quoted only where it must be") {
  CHECK(shell_word("--file=/a/b.yaml") == "--file=/a/b.yaml");
  CHECK(shell_word("") == "''");
  CHECK(shell_word("a $b") == "'a $b'");
  CHECK(shell_word("it's") == R"('it'\''s')");
  CHECK(shell_word("a\n'; b\x1b") == R"($'a\012\047\073 b\033')");
}

TEST_CASE("base64 follows RFC 4648, and skips only line breaks") {
  const std::pair<std::string, std::string> known[] = {
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xfb\xff", "+/8="}};
  for (const auto& [bytes, text] : known) {
    CHECK(encode_base64(bytes) == text);
    CHECK(decode_base64(text) == bytes);
  }
  CHECK(decode_base64("Zm9v\r\nYg==\n") == "foob");
  for (const std::string bad : {"Zg", "Zg=", "Z===", "====", "Zg=a", "Zg==Zg==", "Zm9 ", "    Zm9v",
                                "-_8=", "Zm9v----", "Zm9!"}) {
    CHECK_MESSAGE(!decode_base64(bad), bad);
  }
}

TEST_CASE("any bytes are decoded from base64 as they were encoded") {
  Dice dice;
  for (std::size_t size = 0; size < 300; ++size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) {
      byte = static_cast<char>(dice.below(256));
    }
    CHECK_MESSAGE(decode_base64(encode_base64(bytes)) == bytes, encode_base64(bytes));
  }
}

TEST_CASE("durations are read and printed as Go does") {
  const struct {
    std::string text;
    Duration value;
    std::string printed;
  } cases[] = {{"0", 0s, "0s"},
               {"90s", 90s, "1m30s"},
               {"1h30m", 90min, "1h30m0s"},
               {"1.5s", 1500ms, "1.5s"},
               {".5m", 30s, "30s"},
               {"-1s", -1s, "-1s"},
               {"+500ms", 500ms, "500ms"},
               {"1500ns", 1500ns, "1.5µs"},
               {"10ns", 10ns, "10ns"},
               {"1us1µs", 2us, "2µs"},
               {"100h", 100h, "100h0m0s"}};
  for (const auto& row : cases) {
    INFO(row.text);
    CHECK(value_of(parse_duration(row.text)) == row.value);
    CHECK(format_duration(row.value) == row.printed);
  }
  CHECK(format_duration(Duration::min()).starts_with("-2562047h47m16.8"));
  for (const std::string bad :
       {"", "-", "5", "1d", "s", ".s", "1 s", "1S", "1h-1m", "1e3s", "9999999h"}) {
    INFO(bad);
    CHECK(error_of(parse_duration(bad)).kind == ErrorKind::usage);
  }
}

TEST_CASE("any duration is read back from its printed form") {
  Dice dice;
  for (int i = 0; i < 1000; ++i) {
    const Duration size(dice.below(std::size_t{1} << dice.below(61)));
    const Duration duration = i % 2 == 0 ? size : -size;
    CHECK(value_of(parse_duration(format_duration(duration))).count() == duration.count());
  }
}

TEST_CASE("times are RFC 3339, with any offset and fraction") {
  const Time time(1709210096s);
  CHECK(parse_time("2024-02-29T12:34:56Z") == time);
  CHECK(parse_time("2024-02-29T18:04:56+05:30") == time);
  CHECK(parse_time("2024-02-29T04:34:56.25-08:00") == time + 250ms);
  CHECK(format_time(time + 999ms) == "2024-02-29T12:34:56Z");
  CHECK(format_micro_time(time + 1500ns) == "2024-02-29T12:34:56.000001Z");
  CHECK(format_micro_time(Time(-1ms)) == "1969-12-31T23:59:59.999000Z");
  CHECK(parse_time("9999-12-31T23:59:59Z") > time);
  CHECK(parse_time("0001-01-01T00:00:00Z").value_or(time) < Time());
  for (const std::string bad :
       {"", "2024-02-29", "2024-02-29T12:34:56", "2023-02-29T12:34:56Z", "2024-13-01T00:00:00Z",
        "2024-2-9T1:2:3Z", " 2024-02-29T12:34:56Z", "2024-02-29T12:34:56.Z",
        "2024-02-29T12:34:56+05", "2024-02-29T12:34:56Zx", "2024-02-29T24:00:00Z"}) {
    CHECK_MESSAGE(!parse_time(bad), bad);
  }
}

}  // namespace
}  // namespace kubeio::test
