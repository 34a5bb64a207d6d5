// Fuzz targets that compare the copy-on-write `Json` with nlohmann-json, whose values share no
// data. Each `Json` has an `expected` nlohmann-json value that gets the same edits. That value is
// adjusted for the differences that kubeio/json/value.hpp documents.

#include <algorithm>
#include <array>
#include <limits>
#include <random>
#include <utility>

#include "kubeio/json/json.hpp"
#include "kubeio/json/library.hpp"
#include "tests/fuzz/target.hpp"

namespace fuzz {
namespace {

using kubeio::Json;
using LibraryJson = nlohmann::json;

/// Makes every integer signed. One that does not fit becomes a floating-point number.
void make_signed(LibraryJson& expected) {
  if (expected.is_number_unsigned()) {
    const auto number = expected.get<std::uint64_t>();
    expected = std::in_range<std::int64_t>(number) ? LibraryJson(static_cast<std::int64_t>(number))
                                                   : LibraryJson(static_cast<double>(number));
  } else if (expected.is_structured()) {
    for (LibraryJson& child : expected) {
      make_signed(child);
    }
  }
}

/// The deepest nesting in valid JSON text, including members that a repeated key replaces.
int nesting_of(std::string_view text) {
  int depth = 0;
  int deepest = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      is_in_string = !is_in_string;
    } else if (!is_in_string && (text[i] == '[' || text[i] == '{')) {
      deepest = std::max(deepest, ++depth);
    } else if (!is_in_string && (text[i] == ']' || text[i] == '}')) {
      --depth;
    }
  }
  return deepest;
}

/// Compares types, contents and the order of iteration. Returns the number of values compared.
std::size_t require_same(const Json& value, const LibraryJson& expected) {
  std::size_t count = 1;
  if (const auto* members = expected.get_ptr<const LibraryJson::object_t*>()) {
    require(value.is_object() && value.size() == members->size(), "an object has the same size");
    auto member = value.begin();
    for (const auto& [key, child] : *members) {
      require(member.key() == key, "the keys come in the same order");
      require(value.find(key) == &*member, "a key finds its member");
      count += require_same(*member++, child);
    }
  } else if (const auto* items = expected.get_ptr<const LibraryJson::array_t*>()) {
    require(value.is_array() && value.size() == items->size(), "an array has the same size");
    for (std::size_t i = 0; i < items->size(); ++i) {
      count += require_same(value[i], (*items)[i]);
    }
  } else if (const auto* text = expected.get_ptr<const std::string*>()) {
    require(value.is_string() && value.text() == *text, "a string is the same");
  } else if (const auto* real = expected.get_ptr<const double*>()) {
    require(value.type() == Json::Type::real && value.number() == *real, "a real is the same");
  } else if (const auto* integer = expected.get_ptr<const std::int64_t*>()) {
    require(value.is_number_integer() && value.integer() == *integer, "an integer is the same");
  } else if (const auto* flag = expected.get_ptr<const bool*>()) {
    require(value.is_boolean() && value.flag() == *flag, "a boolean is the same");
  } else {
    require(value.is_null(), "a null is the same");
  }
  return count;
}

void require_same_text(const Json& value, const LibraryJson& expected, int indent = -1) {
  require(kubeio::to_text(value, indent) ==
              expected.dump(indent, ' ', false, LibraryJson::error_handler_t::replace),
          "the printed text is the same");
}

bool check_json_text(std::string_view input) {
  const auto value = kubeio::parse_json(input);
  LibraryJson expected = LibraryJson::parse(input, nullptr, false);
  // nlohmann-json stops reading at a NUL.
  const bool is_json = !expected.is_discarded() && input.find('\0') == std::string_view::npos;
  require(value.has_value() == (is_json && nesting_of(input) <= kubeio::k_max_json_depth),
          "the same texts are accepted, up to the limit on nesting");
  require_same_text(input, std::string(input));
  if (!value) {
    return false;
  }
  make_signed(expected);
  require_same(*value, expected);
  require_same(kubeio::from_library(expected), expected);
  require_same_text(*value, expected);
  require_same_text(*value, expected, 2);
  require(kubeio::parse_json(kubeio::to_text(*value)) == *value, "what is printed reads back");
  return true;
}

/// A value, or a part of one, and the same part of its expected value.
template <class Value>
struct Subtree {
  Value& value;
  LibraryJson& expected;
};

/// Descends to the part of the value that `path` selects. Each level uses up one base-4 digit of
/// `path`, and a 0 stops the descent. If `Value` is not const, each level is accessed for writing.
template <class Value>
Subtree<Value> descend(Value& value, LibraryJson& expected, std::size_t path) {
  if (path % 4 == 0 || !value.is_structured() || value.empty()) {
    return {value, expected};
  }
  const std::size_t index = path % value.size();
  if (value.is_array()) {
    return descend(value[index], expected[index], path / 4);
  }
  const typename Json::Iterator<Value> member(value, index);
  return descend(*member, expected.at(member.key()), path / 4);
}

enum class Edit : std::uint8_t {
  assign,
  assign_member,
  assign_item,
  set,
  emplace,
  update,
  merge_patch,
  push_back,
  erase,
  erase_if,
  edit_text,
  assign_scalar,
  wrap_in_array,
  wrap_in_object,
  write_after_copy,
  write_after_array_of,
  move,
  seal,
  intern,
  reparse,
  count
};

/// Runs an edit that must throw unless it fits the value's type. Returns `fits`.
template <class Action>
bool attempt(bool fits, Action action) {
  bool has_thrown = false;
  try {
    action();
  } catch (const std::domain_error&) {
    has_thrown = true;
  }
  require(has_thrown != fits, "an edit throws exactly if it does not fit the type");
  return fits;
}

/// `Json::set` keeps a member that is equal, so 1.0 does not replace 1.
void set_in_expected(LibraryJson& expected, const std::string& key, const LibraryJson& given) {
  if (!expected.contains(key) || expected[key] != given) {
    expected[key] = given;
  }
}

/// The edits that add to a container. `source` may be `value`, or its ancestor or descendant.
void add_to(Subtree<Json> target, Edit edit, const std::string& key, const Json& source,
            const LibraryJson& given) {
  Json& value = target.value;
  LibraryJson& expected = target.expected;
  const bool takes_members = expected.is_null() || expected.is_object();
  const bool takes_items = expected.is_null() || expected.is_array();
  if (edit == Edit::assign_member && attempt(takes_members, [&] { value[key] = source; })) {
    expected[key] = given;
  } else if (edit == Edit::set && attempt(takes_members, [&] { value.set(key, source); })) {
    set_in_expected(expected, key, given);
  } else if (edit == Edit::emplace && attempt(takes_members, [&] { value.emplace(key, source); })) {
    expected.emplace(key, given);
  } else if (edit == Edit::push_back && attempt(takes_items, [&] { value.push_back(source); })) {
    expected.push_back(given);
  } else if (edit == Edit::assign_item &&
             attempt(takes_items, [&] { value[value.size()] = Json(source); })) {
    expected[expected.size()] = given;
  }
}

void update_both(Subtree<Json> target, const Json& source, const LibraryJson& given) {
  const bool takes_members = target.expected.is_null() || target.expected.is_object();
  if (attempt(given.is_object() && takes_members, [&] { target.value.update(source); })) {
    target.expected = target.expected.is_null() ? LibraryJson::object() : target.expected;
    for (const auto& [key, child] : given.get_ref<const LibraryJson::object_t&>()) {
      set_in_expected(target.expected, key, child);
    }
  }
}

/// `unwanted` is a copy, because its original may be one of the values that are erased.
void erase_equal(Subtree<Json> target, Json unwanted, const LibraryJson& given) {
  target.value.erase_if([&](const Json& child) { return child == unwanted; });
  if (auto* members = target.expected.get_ptr<LibraryJson::object_t*>()) {
    std::erase_if(*members, [&](const auto& member) { return member.second == given; });
  } else if (auto* items = target.expected.get_ptr<LibraryJson::array_t*>()) {
    std::erase(*items, given);
  }
}

void assign_scalar(Subtree<Json> target, std::size_t choice) {
  static const LibraryJson k_scalars = LibraryJson::array(
      {nullptr, false, true, 0, 1, 1.0, -0.0, std::numeric_limits<std::int64_t>::min(), "", "a"});
  target.expected = k_scalars[choice % k_scalars.size()];
  target.value = kubeio::from_library(target.expected);
}

void require_same_comparison(const Json& a, const LibraryJson& expected_a, const Json& b,
                             const LibraryJson& expected_b) {
  const bool is_equal = a == b;
  const bool is_less = a < b;
  require(is_equal == (expected_a == expected_b), "the same values are equal");
  require(int{is_equal} + int{is_less} + int{b < a} == 1, "values are equal, or one is less");
  // nlohmann-json orders values of different types differently.
  if (!a.is_structured() && (a.type() == b.type() || (a.is_number() && b.is_number()))) {
    require(is_less == (expected_a < expected_b), "scalars have the same order");
  }
}

/// A few values that begin as copies of one document, and their expected values.
class EditedDocuments {
 public:
  /// A step's bytes are the edit, its target, its source, and a key or other choice.
  static constexpr std::size_t k_step_size = 4;

  EditedDocuments(const Json& value, const LibraryJson& expected)
      : m_values{value, value, value}, m_expected{expected, expected, expected} {}

  void run(std::string_view step) {
    const auto byte = [&](std::size_t i) -> std::size_t {
      return static_cast<std::uint8_t>(step[i]);
    };
    const auto edit = static_cast<Edit>(byte(0) % static_cast<std::size_t>(Edit::count));
    const std::size_t to = byte(1) % k_count;
    const std::size_t from = byte(2) % k_count;
    const auto target = descend(m_values[to], m_expected[to], byte(1) / k_count);
    const auto source = descend(std::as_const(m_values[from]), m_expected[from], byte(2) / k_count);
    require_same_comparison(target.value, target.expected, source.value, source.expected);
    apply(edit, target, source, to, from, byte(3));
  }

  /// Returns the number of values in the largest copy.
  [[nodiscard]] std::size_t compare() const {
    std::size_t largest = 0;
    for (std::size_t i = 0; i < k_count; ++i) {
      largest = std::max(largest, require_same(m_values[i], m_expected[i]));
    }
    return largest;
  }

 private:
  static constexpr std::size_t k_count = 3;

  /// Moves a value into an array and copies that array, then writes through an earlier reference.
  void write_after_array_of(std::size_t to, std::size_t choice) {
    std::vector<Json> items(1, m_values[to]);
    m_expected[to] = LibraryJson::array({m_expected[to]});
    const auto target = descend(items[0], m_expected[to][0], choice);
    m_values[to] = Json::array_of(std::move(items));
    write_after_copy(target, to, choice);
  }

  void write_after_copy(Subtree<Json> target, std::size_t to, std::size_t choice) {
    m_values[(to + 1) % k_count] = m_values[to];
    m_expected[(to + 1) % k_count] = m_expected[to];
    assign_scalar(target, choice);
  }

  void apply(Edit edit, Subtree<Json> target, Subtree<const Json> source, std::size_t to,
             std::size_t from, std::size_t choice) {
    constexpr std::array k_keys{"a", "b", "c", "", "ab", "bb", "k17", "é"};
    const std::string key = k_keys[choice % k_keys.size()];
    Json& value = target.value;
    LibraryJson& expected = target.expected;
    const LibraryJson given = source.expected;
    const Json& other = source.value;
    switch (edit) {
      case Edit::assign:
        value = other;
        expected = given;
        break;
      case Edit::update:
        update_both(target, other, given);
        break;
      case Edit::merge_patch:
        value.merge_patch(other);
        expected.merge_patch(given);
        break;
      case Edit::erase:
        require(value.erase(key) == (expected.is_object() && expected.erase(key) == 1),
                "erase tells whether the member existed");
        break;
      case Edit::erase_if:
        erase_equal(target, other, given);
        break;
      case Edit::edit_text:
        if (attempt(expected.is_string(), [&] { value.edit_text() += key; })) {
          expected.get_ref<std::string&>() += key;
        }
        break;
      case Edit::assign_scalar:
        assign_scalar(target, choice);
        break;
      case Edit::wrap_in_array:
        value = Json::array({value, other});
        expected = LibraryJson::array({expected, given});
        break;
      case Edit::wrap_in_object:
        value = Json{{"b", value}, {key, other}};
        expected = LibraryJson::object({{"b", expected}});
        expected[key] = given;
        break;
      case Edit::write_after_copy:
        write_after_copy(target, to, choice);
        break;
      case Edit::write_after_array_of:
        write_after_array_of(to, choice);
        break;
      case Edit::move:
        m_values[from] = std::exchange(value, nullptr);
        m_expected[from] = std::exchange(expected, nullptr);
        break;
      case Edit::seal:
        (choice % 4 == 0 ? value : m_values[to]).seal();
        break;
      case Edit::intern:
        (choice % 4 == 0 ? value : m_values[to]).intern();
        break;
      case Edit::reparse:
        require_same_text(value, expected);
        value = kubeio::parse_json(kubeio::to_text(value)).value();
        break;
      default:
        add_to(target, edit, key, other, given);
    }
    // A path that was accessed for writing is not shared again until it is sealed.
    if (choice >= 128) {
      m_values[to].seal();
    }
  }

  std::array<Json, k_count> m_values;
  std::array<LibraryJson, k_count> m_expected;
};

/// The first line is a JSON document, and the rest is the steps that edit its copies.
bool check_json_edits(std::string_view input) {
  // A step can double a value's size, so the steps stop at this size. The limit also keeps the
  // nesting within the parser's limit.
  constexpr std::size_t k_max_values = 200;
  const std::string_view text = input.substr(0, input.find('\n'));
  const auto original = kubeio::parse_json(text);
  if (!original) {
    return false;
  }
  LibraryJson expected = LibraryJson::parse(text);
  make_signed(expected);
  EditedDocuments documents(*original, expected);
  for (std::size_t i = text.size() + 1;
       documents.compare() <= k_max_values && i + EditedDocuments::k_step_size <= input.size();
       i += EditedDocuments::k_step_size) {
    documents.run(input.substr(i, EditedDocuments::k_step_size));
  }
  require_same(*original, expected);
  return true;
}

/// An object with a repeated key, and with too many members for `Json` to use a linear search.
std::string wide_object() {
  std::string text = R"({"k17":[])";
  for (int i = 33; i > 0; --i) {
    text += ",\"k" + std::to_string(i) + "\":" + std::to_string(i % 3);
  }
  return text + "}";
}

/// A mutant differs little from its seed, so there are many seeds, each with its own steps.
std::vector<std::string> edit_seeds() {
  constexpr std::size_t k_seeds = 120;
  constexpr std::size_t k_steps = 10;
  constexpr std::array k_documents{R"({"a":{"a":[1],"b":null},"b":"a"})", R"([{"a":1},{"a":1.0}])",
                                   R"({"a":{"c":"b"},"b":{"c":"b"}})", R"([["a"],[],{}])"};
  std::mt19937 random(1);
  std::vector<std::string> seeds;
  for (std::size_t i = 0; i < k_seeds; ++i) {
    std::string seed = i % 30 == 0 ? wide_object() : k_documents[i % k_documents.size()];
    seed += '\n';
    std::generate_n(std::back_inserter(seed), k_steps * EditedDocuments::k_step_size,
                    [&] { return static_cast<char>(random()); });
    seeds.push_back(seed);
  }
  return seeds;
}

}  // namespace

std::vector<Target> json_targets() {
  return {{"json-text",
           check_json_text,
           {R"({"b":[1,-0,-0.0,1.0,1e-7,true,null],"":{},"a":[[]],"b":{"é":false}})",
            "[9223372036854775807,9223372036854775808,-9223372036854775809,1.5e308]",
            R"( ["\u0000\ud83d\ude00\"\\\/\n\u007f", {"\t[": "é"}] )", R"([[1],[1.0],[true],[1]])",
            R"("a")", "-12.5", wide_object()}},
          {"json-edits", check_json_edits, edit_seeds()}};
}

}  // namespace fuzz
