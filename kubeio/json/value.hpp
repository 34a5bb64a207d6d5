#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// `Json`, the copy-on-write JSON value in which all API objects are held.
namespace kubeio {

namespace json {
struct Node;
struct JsonAccess;

template <class T>
concept Mapping = requires {
  typename T::mapped_type;
};
template <class T>
concept Sequence = !Mapping<T> && !std::convertible_to<T, std::string> && requires(const T& items) {
  typename T::allocator_type;
  items.begin();
};
}  // namespace json

/// A JSON value that shares its contents with its copies until one of them is changed.
///
/// The objects of a fleet are mostly alike, and a reconcile mostly copies an object, edits a few
/// fields and compares the result. With an ordinary JSON tree, each of those steps costs time in
/// proportion to the whole object. Here a copy is one pointer, an edit copies only the path to the
/// edited field, and shared subtrees are compared by address. nlohmann-json still parses and prints
/// the text, and the method names follow that library.
///
/// An object's members are sorted by key. A reference to a member stays valid when other members
/// are added or erased. An operation that does not fit the value's type throws `std::domain_error`.
/// All values must be used from the same thread.
class Json {
 public:
  enum class Type : std::uint8_t { null, boolean, integer, real, string, array, object };
  template <class Value>
  class Iterator;
  class Members;
  using value_type = Json;
  using iterator = Iterator<Json>;
  using const_iterator = Iterator<const Json>;

  Json() = default;
  Json(std::nullptr_t) {}
  /// As in Go, an integer that does not fit in 64 signed bits becomes a floating-point number.
  template <std::integral T>
  Json(T number)
      : m_type(std::same_as<T, bool> ? Type::boolean : Type::integer),
        m_data{.integer = static_cast<std::int64_t>(number)} {
    if (std::is_unsigned_v<T> && m_data.integer < 0) {
      m_type = Type::real;
      m_data.real = static_cast<double>(number);
    }
  }
  Json(double number) : m_type(Type::real), m_data{.real = number} {}
  Json(std::string text);
  Json(std::string_view text) : Json(std::string(text)) {}
  Json(const char* text) : Json(std::string(text)) {}
  /// Builds an object if every item is a pair that begins with a string, and an array otherwise.
  Json(std::initializer_list<Json> items);
  template <json::Sequence T>
  Json(const T& items) : Json(array_of({items.begin(), items.end()})) {
    seal();
  }
  template <json::Mapping T>
  Json(const T& members) : Json(object()) {
    for (const auto& [key, value] : members) {
      emplace(key, value);
    }
  }
  [[nodiscard]] static Json array(std::initializer_list<Json> items = {});
  /// Takes over the items. The array is not sealed, so references into the items stay writable.
  [[nodiscard]] static Json array_of(std::vector<Json> items);
  [[nodiscard]] static Json object();

  Json(const Json& other) : m_type(other.m_type), m_data(other.m_data) {
    if (has_node()) {
      retain();
    }
  }
  Json(Json&& other) noexcept
      : m_type(std::exchange(other.m_type, Type::null)), m_data(other.m_data) {}
  Json& operator=(Json other) noexcept {
    std::swap(m_type, other.m_type);
    std::swap(m_data, other.m_data);
    return *this;
  }
  ~Json() {
    if (has_node()) {
      release();
    }
  }

  [[nodiscard]] Type type() const { return m_type; }
  [[nodiscard]] const char* type_name() const;
  [[nodiscard]] bool is_null() const { return m_type == Type::null; }
  [[nodiscard]] bool is_boolean() const { return m_type == Type::boolean; }
  [[nodiscard]] bool is_number_integer() const { return m_type == Type::integer; }
  [[nodiscard]] bool is_number() const { return is_number_integer() || m_type == Type::real; }
  [[nodiscard]] bool is_string() const { return m_type == Type::string; }
  [[nodiscard]] bool is_array() const { return m_type == Type::array; }
  [[nodiscard]] bool is_object() const { return m_type == Type::object; }
  [[nodiscard]] bool is_structured() const { return is_array() || is_object(); }

  // For a value of another type, these accessors return false, 0 or an empty string.
  [[nodiscard]] bool flag() const { return is_boolean() && m_data.integer != 0; }
  [[nodiscard]] std::int64_t integer() const { return is_number_integer() ? m_data.integer : 0; }
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::string& edit_text();

  // As a container, a null is empty, and any other scalar has itself as its only item.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] iterator begin();
  [[nodiscard]] iterator end();
  [[nodiscard]] const_iterator begin() const;
  [[nodiscard]] const_iterator end() const;
  [[nodiscard]] Json& front() { return child(0); }
  [[nodiscard]] const Json& front() const { return child(0); }
  [[nodiscard]] Json& back() { return child(size() - 1); }
  [[nodiscard]] const Json& back() const { return child(size() - 1); }
  /// An index equal to `size()` appends an item.
  template <std::integral Index>
  [[nodiscard]] Json& operator[](Index index) {
    if (static_cast<std::size_t>(index) == size()) {
      push_back(nullptr);
    }
    return child(static_cast<std::size_t>(index));
  }
  template <std::integral Index>
  [[nodiscard]] const Json& operator[](Index index) const {
    return child(static_cast<std::size_t>(index));
  }

  /// Iterates over an object's keys and values. The range is empty for any other type.
  [[nodiscard]] Members items() const;
  /// Returns the member's value, or nullptr if there is no such member.
  [[nodiscard]] const Json* find(std::string_view key) const;
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// Returns the member's value, or a JSON null if there is no such member.
  [[nodiscard]] const Json& operator[](std::string_view key) const;

  // The methods that add a member or an item first turn a null into an empty object or array.
  Json& operator[](std::string_view key);
  /// Sets a member. If the member already has this value, nothing is copied.
  void set(std::string_view key, Json value);
  /// Adds a member, unless the key already exists.
  void emplace(std::string_view key, Json value);
  /// Sets every member that `other` has. `other` is a copy, so it may be a part of this value.
  void update(Json other);
  /// Applies a JSON merge patch (RFC 7386). `patch` is a copy, so it may be a part of this value.
  void merge_patch(Json patch);
  void push_back(Json item);
  /// Erases a member, and returns whether it existed.
  bool erase(std::string_view key);
  /// Erases the items or members whose value passes the test.
  template <class Test>
  void erase_if(Test test) {
    for (std::size_t i = is_structured() ? size() : 0; i-- > 0;) {
      if (test(std::as_const(*this).child(i))) {
        erase_child(i);
      }
    }
  }

  /// Promises that no existing reference into this value will be used for writing again. Until this
  /// is called, copying the value also copies every subtree that was accessed for writing.
  void seal();
  /// Seals the value and interns it: each subtree is then shared with the equal subtrees of all
  /// other interned values.
  void intern();

  /// An integer equals the floating-point number of the same value.
  bool operator==(const Json& other) const;
  /// Orders values by type, and then by content.
  bool operator<(const Json& other) const;

 private:
  friend json::JsonAccess;

  [[nodiscard]] bool has_node() const { return m_type >= Type::string; }
  void retain();
  void release() noexcept;
  [[nodiscard]] const Json& child(std::size_t index) const;
  [[nodiscard]] Json& child(std::size_t index);
  [[nodiscard]] const std::string& key(std::size_t index) const;
  void erase_child(std::size_t index);

  Type m_type = Type::null;
  union {
    std::int64_t integer;
    double real;
    json::Node* node;
  } m_data{};
};

template <class Value>
class Json::Iterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using difference_type = std::ptrdiff_t;
  using value_type = Json;
  using pointer = Value*;
  using reference = Value&;

  Iterator() = default;
  Iterator(Value& holder, std::size_t index) : m_holder(&holder), m_index(index) {}

  Value& operator*() const { return m_holder->child(m_index); }
  Value* operator->() const { return &**this; }
  /// Valid only when iterating over an object.
  [[nodiscard]] const std::string& key() const { return m_holder->key(m_index); }
  Iterator& operator++() { return *this = {*m_holder, m_index + 1}; }
  Iterator operator++(int) { return {*m_holder, m_index++}; }
  bool operator==(const Iterator&) const = default;

 private:
  Value* m_holder = nullptr;
  std::size_t m_index = 0;
};

class Json::Members {
 public:
  struct MemberIterator : const_iterator {
    std::pair<const std::string&, const Json&> operator*() const {
      return {key(), const_iterator::operator*()};
    }
  };

  explicit Members(const Json& object) : m_object(object) {}
  [[nodiscard]] MemberIterator begin() const {
    return {m_object.is_object() ? m_object.begin() : end()};
  }
  [[nodiscard]] MemberIterator end() const { return {m_object.end()}; }

 private:
  const Json& m_object;
};

inline Json::iterator Json::begin() {
  return {*this, 0};
}
inline Json::iterator Json::end() {
  return {*this, size()};
}
inline Json::const_iterator Json::begin() const {
  return {*this, 0};
}
inline Json::const_iterator Json::end() const {
  return {*this, size()};
}
inline Json::Members Json::items() const {
  return Members(*this);
}

}  // namespace kubeio
