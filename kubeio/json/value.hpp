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

namespace kubeio {

namespace json {
struct Node;
struct Inside;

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

/// A JSON value that shares its parts with its copies, until one of them is changed.
///
/// A fleet's objects are mostly alike, and a decision is mostly "copy, edit a little, compare".
/// A tree that owns its parts, as a JSON library's does, pays for the whole object each time.
/// Here a copy is a pointer, an edit copies the path to it, and parts that are shared compare at
/// once. Text is still read and written by nlohmann-json, whose vocabulary this follows.
///
/// An object's members are in the order of their keys, and stay in place when others come and go.
/// A use that does not fit the type throws `std::domain_error`. Values are for one thread only.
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
  /// As in Go, a number beyond 64 signed bits is a real one.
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
  /// An object if each item is a pair that begins with a string, and otherwise an array.
  Json(std::initializer_list<Json> items);
  template <json::Sequence T>
  Json(const T& items) : Json(array_of({items.begin(), items.end()})) {}
  template <json::Mapping T>
  Json(const T& members) : Json(object()) {
    for (const auto& [key, value] : members) {
      emplace(key, value);
    }
  }
  [[nodiscard]] static Json array(std::initializer_list<Json> items = {});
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

  // Of a value of another type, these give false, 0 and an empty string.
  [[nodiscard]] bool flag() const { return is_boolean() && m_data.integer != 0; }
  [[nodiscard]] std::int64_t integer() const { return is_number_integer() ? m_data.integer : 0; }
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::string& edit_text();

  // A null holds nothing, and any other plain value holds itself.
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
  /// The index after the last adds an item.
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

  /// Pairs of a key and a value. Only an object has any.
  [[nodiscard]] Members items() const;
  /// The member, or a null pointer.
  [[nodiscard]] const Json* find(std::string_view key) const;
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// The member, or a null.
  [[nodiscard]] const Json& operator[](std::string_view key) const;

  // Those that add something first make a null into an object, or an array.
  Json& operator[](std::string_view key);
  /// Copies nothing if the member is so already.
  void set(std::string_view key, Json value);
  /// Leaves a member that is there as it is.
  void emplace(std::string_view key, Json value);
  /// Sets each member of the other object.
  void update(const Json& other);
  /// As RFC 7386 says.
  void merge_patch(const Json& patch);
  void push_back(Json item);
  /// Whether it was there.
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

  /// Says that no reference to a part of it will be written through again. Until then, a copy has
  /// to copy each part that has been open to change.
  void seal();
  /// Seals it, and has it share each part with every other pooled value that has an equal one.
  void pool();

  /// An integer equals the real number of the same value.
  bool operator==(const Json& other) const;
  /// By type, and then by content.
  bool operator<(const Json& other) const;

 private:
  friend json::Inside;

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
  /// In an object only.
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
  struct Place : const_iterator {
    std::pair<const std::string&, const Json&> operator*() const {
      return {key(), const_iterator::operator*()};
    }
  };

  explicit Members(const Json& object) : m_object(object) {}
  [[nodiscard]] Place begin() const { return {m_object.is_object() ? m_object.begin() : end()}; }
  [[nodiscard]] Place end() const { return {m_object.end()}; }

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
