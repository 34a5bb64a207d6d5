// Parses and prints JSON text, using nlohmann-json.

#include <algorithm>

#include "kubeio/base/scan.hpp"
#include "kubeio/json/json.hpp"
#include "kubeio/json/library.hpp"
#include "kubeio/json/nodes.hpp"

namespace kubeio {
namespace {

using Library = nlohmann::json;

std::string invalid_at(std::size_t byte) {
  return "not valid JSON at byte " + std::to_string(byte);
}

/// Builds an interned value from the callbacks of nlohmann-json's SAX parser.
class SaxBuilder {
 public:
  bool null() { return add(nullptr); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) { return add(number); }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(const std::string& text) {
    return add(json::JsonAccess::from_node(Json::Type::string, json::interned_text(text)));
  }
  static bool binary(const Library::binary_t& /*bytes*/) { return false; }
  bool key(const std::string& text) {
    m_keys.emplace_back(json::interned_text(text));
    return true;
  }
  bool start_array(std::size_t /*size*/) { return descend(); }
  bool start_object(std::size_t /*size*/) { return descend(); }

  bool end_array() {
    const auto first = ascend();
    return replace(first, Json::array_of({std::make_move_iterator(first),
                                          std::make_move_iterator(m_values.end())}));
  }

  bool end_object() {
    const auto first = ascend();
    const auto keys = m_keys.end() - (m_values.end() - first);
    m_members.clear();
    for (std::ptrdiff_t i = 0; first + i != m_values.end(); ++i) {
      m_members.push_back({std::move(keys[i]), std::move(first[i])});
    }
    m_keys.erase(keys, m_keys.end());
    return replace(first, json::JsonAccess::object_of(m_members));
  }

  /// The library's own message is not used, because it quotes the input, which may hold a secret.
  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const Library::exception& error) {
    m_problem = dynamic_cast<const Library::parse_error*>(&error) != nullptr
                    ? invalid_at(byte)
                    : "the JSON has a number that is out of range";
    return false;
  }

  [[nodiscard]] Result<Json> result() const {
    return m_problem.empty() ? Result<Json>(m_values.front()) : fail({.cause = m_problem});
  }

 private:
  bool add(Json value) {
    m_values.push_back(std::move(value));
    return true;
  }

  bool descend() {
    m_starts.push_back(std::ssize(m_values));
    if (m_starts.size() > k_max_json_depth) {
      m_problem = "the JSON is nested deeper than " + std::to_string(k_max_json_depth);
    }
    return m_problem.empty();
  }

  /// Leaves the array or object that has just ended, and returns the position of its first value.
  std::vector<Json>::iterator ascend() {
    const auto first = m_values.begin() + m_starts.back();
    m_starts.pop_back();
    return first;
  }

  bool replace(std::vector<Json>::iterator first, Json whole) {
    m_values.erase(first, m_values.end());
    whole.intern();
    return add(std::move(whole));
  }

  std::vector<Json> m_values;
  std::vector<json::NodePtr<json::Text>> m_keys;
  std::vector<json::Member> m_members;
  std::vector<std::ptrdiff_t> m_starts;
  std::string m_problem;
};

std::string dumped(const Json& json, int indent) {
  return to_library(json).dump(indent, ' ', false, Library::error_handler_t::replace);
}

void append_string(std::string& out, const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    out.append(1, '"').append(text) += '"';
  } else {
    out += dumped(text, -1);
  }
}

/// Prints JSON without converting it to nlohmann-json's type. The library is used only for strings
/// that need escaping and for scalars other than integers.
void append_compact(std::string& out, const Json& json) {
  if (json.is_string()) {
    append_string(out, json.text());
  } else if (json.is_number_integer()) {
    out += std::to_string(json.integer());
  } else if (!json.is_structured()) {
    out += dumped(json, -1);
  } else {
    out += json.is_object() ? '{' : '[';
    for (auto part = json.begin(); part != json.end(); ++part) {
      if (part != json.begin()) {
        out += ',';
      }
      if (json.is_object()) {
        append_string(out, part.key());
        out += ':';
      }
      append_compact(out, *part);
    }
    out += json.is_object() ? '}' : ']';
  }
}

}  // namespace

Library to_library(const Json& json) {
  Library tree;
  switch (json.type()) {
    case Json::Type::null:
      break;
    case Json::Type::boolean:
      return json.flag();
    case Json::Type::integer:
      return json.integer();
    case Json::Type::real:
      return json.number();
    case Json::Type::string:
      return json.text();
    case Json::Type::array:
      tree = Library::array();
      for (const Json& item : json) {
        tree.push_back(to_library(item));
      }
      break;
    case Json::Type::object:
      tree = Library::object();
      for (const auto& [key, value] : json.items()) {
        auto& members = tree.get_ref<Library::object_t&>();
        members.emplace_hint(members.end(), key, to_library(value));
      }
  }
  return tree;
}

Json from_library(const Library& json) {
  if (json.is_structured()) {
    Json value = json.is_object() ? Json::object() : Json::array();
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      if (json.is_object()) {
        value[entry.key()] = from_library(*entry);
      } else {
        value.push_back(from_library(*entry));
      }
    }
    return value;
  }
  if (json.is_number_unsigned()) {
    return json.get<std::uint64_t>();
  }
  if (json.is_number()) {
    return json.is_number_float() ? Json(json.get<double>()) : Json(json.get<std::int64_t>());
  }
  if (json.is_string()) {
    return json.get<std::string>();
  }
  return json.is_boolean() ? Json(json.get<bool>()) : Json();
}

Result<Json> parse_json(std::string_view text) {
  SaxBuilder builder;
  // The library takes a NUL for the end of the text, and would ignore whatever follows.
  if (const auto nul = text.find('\0');
      Library::sax_parse(text, &builder) && nul != std::string_view::npos) {
    return fail({.cause = invalid_at(nul + 1)});
  }
  return builder.result();
}

std::string to_text(const Json& json, int indent) {
  if (indent >= 0) {
    return dumped(json, indent);
  }
  std::string text;
  append_compact(text, json);
  return text;
}

std::string_view take_json_token(std::string_view& text) {
  if (text.front() != '"') {
    return take_prefix(text, std::max<std::size_t>(text.find_first_not_of("0123456789+-.eE"), 1));
  }
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') {
    end += text[end] == '\\' ? 2 : 1;
  }
  return take_prefix(text, end + 1);
}

}  // namespace kubeio
