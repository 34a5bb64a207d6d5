#include "kubeio/json/value.hpp"

#include <algorithm>
#include <stdexcept>

#include "kubeio/json/nodes.hpp"

namespace kubeio {
namespace {

using json::JsonAccess;
using json::List;
using json::Map;
using json::Member;
using json::NodePtr;
using json::Text;

const Map& members_of(const Json& object) {
  return *static_cast<const Map*>(JsonAccess::node(object));
}

const std::vector<Json>& items_of(const Json& array) {
  return static_cast<const List*>(JsonAccess::node(array))->items;
}

void require_type(const Json& json, Json::Type type, const char* use) {
  if (json.type() != type) {
    throw std::domain_error(std::string("a JSON ") + json.type_name() + " cannot " + use);
  }
}

/// Turns a null into an empty object, and throws for any other value that is not an object.
void require_object(Json& json) {
  if (json.is_null()) {
    json = Json::object();
  }
  require_type(json, Json::Type::object, "have members");
}

template <class T>
T& opened(json::Node*& node) {
  return static_cast<T&>(*(node = json::open(node)));
}

bool is_pair(const Json& item) {
  return item.is_array() && item.size() == 2 && item.front().is_string();
}

Json from_list(std::initializer_list<Json> items) {
  if (!std::all_of(items.begin(), items.end(), is_pair)) {
    return Json::array(items);
  }
  std::vector<Member> members;
  members.reserve(items.size());
  for (const Json& pair : items) {
    members.push_back({NodePtr(json::interned_text(pair.front().text())), pair.back()});
  }
  return JsonAccess::object_of(members);
}

}  // namespace

Json::Json(std::string text) : m_type(Type::string), m_data{.node = new Text(std::move(text))} {}

Json::Json(std::initializer_list<Json> items) : Json(from_list(items)) {}

Json Json::array(std::initializer_list<Json> items) {
  return JsonAccess::from_node(Type::array, new List(items));
}

Json Json::array_of(std::vector<Json> items) {
  return JsonAccess::from_node(Type::array, json::open(new List(std::move(items))));
}

Json Json::object() {
  return JsonAccess::object_of({});
}

void Json::retain() {
  m_data.node = json::share(m_data.node);
}

void Json::release() noexcept {
  json::drop(m_data.node);
}

const char* Json::type_name() const {
  switch (m_type) {
    case Type::null:
      return "null";
    case Type::boolean:
      return "boolean";
    case Type::integer:
    case Type::real:
      return "number";
    case Type::string:
      return "string";
    case Type::array:
      return "array";
    case Type::object:
      break;
  }
  return "object";
}

double Json::number() const {
  return m_type == Type::real ? m_data.real : static_cast<double>(integer());
}

const std::string& Json::text() const {
  static const std::string k_no_text;
  return is_string() ? static_cast<const Text*>(m_data.node)->text : k_no_text;
}

std::string& Json::edit_text() {
  require_type(*this, Type::string, "be edited as text");
  return opened<Text>(m_data.node).text;
}

std::size_t Json::size() const {
  if (is_structured()) {
    return is_object() ? members_of(*this).size() : items_of(*this).size();
  }
  return is_null() ? 0 : 1;
}

const Json& Json::child(std::size_t index) const {
  if (index >= size()) {
    throw std::domain_error(std::string("a JSON ") + type_name() + " has no such item");
  }
  if (is_structured()) {
    return is_object() ? members_of(*this)[index].value : items_of(*this)[index];
  }
  return *this;
}

Json& Json::child(std::size_t index) {
  if (&std::as_const(*this).child(index) == this) {
    return *this;
  }
  return is_object() ? opened<Map>(m_data.node)[index].value
                     : opened<List>(m_data.node).items[index];
}

const std::string& Json::key(std::size_t index) const {
  if (!is_object() || index >= size()) {
    throw std::domain_error(std::string("a JSON ") + type_name() + " has no such key");
  }
  return members_of(*this)[index].key->text;
}

[[gnu::flatten]] const Json* Json::find(std::string_view key) const {
  if (!is_object()) {
    return nullptr;
  }
  const Map& members = members_of(*this);
  const std::size_t index = members.find(key);
  return index < members.size() ? &members[index].value : nullptr;
}

[[gnu::flatten]] const Json& Json::operator[](std::string_view key) const {
  static const Json k_no_member;
  const Json* member = find(key);
  return member == nullptr ? k_no_member : *member;
}

Json& Json::operator[](std::string_view key) {
  require_object(*this);
  Map& members = opened<Map>(m_data.node);
  const std::size_t index = members.find(key);
  return (index < members.size() ? members[index] : members.insert(key)).value;
}

void Json::set(std::string_view key, Json value) {
  if (const Json* old = find(key); old == nullptr || *old != value) {
    (*this)[key] = std::move(value);
  }
}

void Json::emplace(std::string_view key, Json value) {
  if (!contains(key)) {
    (*this)[key] = std::move(value);
  }
}

void Json::update(Json other) {
  require_type(other, Type::object, "give members");
  require_object(*this);
  other.seal();
  for (const auto& [key, value] : other.items()) {
    set(key, value);
  }
}

void Json::merge_patch(Json patch) {
  patch.seal();
  if (!patch.is_object()) {
    *this = std::move(patch);
    return;
  }
  if (!is_object()) {
    *this = object();
  }
  for (const auto& [key, value] : patch.items()) {
    if (value.is_null()) {
      erase(key);
    } else {
      (*this)[key].merge_patch(value);
    }
  }
}

void Json::push_back(Json item) {
  if (is_null()) {
    *this = array();
  }
  require_type(*this, Type::array, "have items");
  opened<List>(m_data.node).items.push_back(std::move(item));
}

bool Json::erase(std::string_view key) {
  const std::size_t index = is_object() ? members_of(*this).find(key) : size();
  const bool is_there = index < size();
  if (is_there) {
    erase_child(index);
  }
  return is_there;
}

void Json::erase_child(std::size_t index) {
  if (is_object()) {
    opened<Map>(m_data.node).erase(index);
  } else {
    auto& items = opened<List>(m_data.node).items;
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

void Json::seal() {
  if (!has_node() || !m_data.node->is_open) {
    return;
  }
  m_data.node->is_open = false;
  if (is_array()) {
    for (Json& item : static_cast<List*>(m_data.node)->items) {
      item.seal();
    }
  } else if (is_object()) {
    for (std::size_t i = 0; i < size(); ++i) {
      members_of(*this)[i].value.seal();
    }
  }
}

void Json::intern() {
  if (has_node()) {
    m_data.node = json::interned(m_data.node);
  }
}

bool Json::operator==(const Json& other) const {
  if (m_type != other.m_type || m_type == Type::real) {
    return is_number() && other.is_number() && number() == other.number();
  }
  if (JsonAccess::bits(*this) == JsonAccess::bits(other)) {
    return true;
  }
  if (is_array()) {
    return items_of(*this) == items_of(other);
  }
  if (is_object()) {
    return members_match(members_of(*this), members_of(other),
                         [](const Member& a, const Member& b) {
                           return a.key.get() == b.key.get() && a.value == b.value;
                         });
  }
  return is_string() && text() == other.text();
}

bool Json::operator<(const Json& other) const {
  if (is_number() && other.is_number()) {
    return m_type == other.m_type && is_number_integer() ? integer() < other.integer()
                                                         : number() < other.number();
  }
  if (m_type != other.m_type) {
    return m_type < other.m_type;
  }
  if (!is_structured()) {
    return is_string() ? text() < other.text() : !flag() && other.flag();
  }
  for (std::size_t i = 0; i < std::min(size(), other.size()); ++i) {
    if (is_object() && key(i) != other.key(i)) {
      return key(i) < other.key(i);
    }
    if (child(i) != other.child(i)) {
      return child(i) < other.child(i);
    }
  }
  return size() < other.size();
}

}  // namespace kubeio
