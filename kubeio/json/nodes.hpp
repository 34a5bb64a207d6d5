#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kubeio/json/value.hpp"

// The reference-counted nodes that store the strings, arrays and objects of a `Json`. Only this
// folder includes this header. "Member" here means a key and value of a JSON object.
namespace kubeio::json {

struct Node {
  enum class Kind : std::uint8_t { text, list, map };

  explicit Node(Kind what) : kind(what) {}
  /// A copy is a new node: it has one owner, and is neither interned nor open.
  Node(const Node& other) : kind(other.kind) {}
  Node& operator=(const Node&) = delete;

  std::uint32_t owners : 28 = 1;
  Kind kind : 2;
  /// A node is open while a caller may hold a mutable reference into it. An open node cannot be
  /// shared.
  bool is_open : 1 = false;
  /// Whether the node is interned: it is the only node in the intern table with this content, and
  /// it does not change while it is there.
  bool is_interned : 1 = false;
  std::uint32_t hash = 0;
  Node* next_in_bucket = nullptr;
};

/// Returns a shallow copy, which shares the children of `node`.
[[nodiscard]] Node* copy_of(const Node& node);
/// Adds an owner to `node` and returns it. Returns a copy instead if the node is open.
[[nodiscard]] Node* share(Node* node);
/// Removes an owner from `node`, and frees the node if that was the last owner.
void drop(Node* node) noexcept;
/// Prepares a node for editing. Consumes the caller's reference to `node`, and returns an open node
/// with the same content and no other owner.
[[nodiscard]] Node* open(Node* node);
/// Consumes the caller's reference to `node`, and returns the interned node with the same content.
[[nodiscard]] Node* interned(Node* node);
void remove_from_intern_table(const Node& node) noexcept;

/// A smart pointer that owns one reference to a node.
template <class T>
class NodePtr {
 public:
  explicit NodePtr(T* node) : m_node(node) {}
  NodePtr(const NodePtr& other) : m_node(static_cast<T*>(share(other.m_node))) {}
  NodePtr(NodePtr&& other) noexcept : m_node(std::exchange(other.m_node, nullptr)) {}
  NodePtr& operator=(NodePtr other) noexcept {
    std::swap(m_node, other.m_node);
    return *this;
  }
  ~NodePtr() {
    if (m_node != nullptr) {
      drop(m_node);
    }
  }

  T* operator->() const { return m_node; }
  [[nodiscard]] T* get() const { return m_node; }

 private:
  T* m_node;
};

struct Text : Node {
  explicit Text(std::string value) : Node(Kind::text), text(std::move(value)) {}
  std::string text;
};

struct List : Node {
  explicit List(std::vector<Json> values) : Node(Kind::list), items(std::move(values)) {}
  std::vector<Json> items;
};

struct Member {
  NodePtr<Text> key;
  Json value;
};

/// The members of a JSON object, sorted by key.
///
/// The initial members are stored inline, directly after the `Map`, because reading a large cache
/// is dominated by memory latency. Members never move in memory. A member that is added later is
/// allocated separately, and the pointers in `m_order` then give the order.
class Map : public Node {
 public:
  /// Creates a map of `count` members. `member(i)` must return the member at index `i`.
  template <class Source>
  [[nodiscard]] static Map* make(std::size_t count, Source member) {
    Map* map = ::new (::operator new(sizeof(Map) + count * sizeof(Member))) Map();
    for (; map->m_inline_count < count; ++map->m_inline_count) {
      ::new (map->inline_members() + map->m_inline_count) Member(member(map->m_inline_count));
    }
    return map;
  }
  static void destroy(Map* map) noexcept;

  [[nodiscard]] bool is_compact() const { return !m_order; }
  [[nodiscard]] std::size_t size() const { return m_order ? m_order->size() : m_inline_count; }
  [[nodiscard]] Member& operator[](std::size_t index) const {
    return m_order ? *(*m_order)[index] : inline_members()[index];
  }
  /// Returns the index of the member with this key, or `size()` if there is none.
  [[nodiscard]] std::size_t find(std::string_view key) const;
  /// Adds a member with a null value. The map must not have the key yet.
  Member& insert(std::string_view key);
  void erase(std::size_t index);

 private:
  Map() : Node(Kind::map) {}

  [[nodiscard]] Member* inline_members() const {
    return reinterpret_cast<Member*>(const_cast<Map*>(this) + 1);
  }
  [[nodiscard]] bool is_inline(const Member* member) const;
  [[nodiscard]] std::size_t lower_bound_of(std::string_view key) const;
  std::vector<Member*>& order();

  std::size_t m_inline_count = 0;
  std::unique_ptr<std::vector<Member*>> m_order;
};

/// Gives this folder access to the private fields of `Json`.
struct JsonAccess {
  [[nodiscard]] static Node* node(const Json& json) {
    return json.has_node() ? json.m_data.node : nullptr;
  }
  /// Returns the raw bits of the value: its number, or the address of its node.
  [[nodiscard]] static std::uint64_t bits(const Json& json);
  [[nodiscard]] static Json from_node(Json::Type type, Node* node);
  /// Builds an object by moving from `members`, which may be in any order. If a key occurs twice,
  /// the later member wins.
  [[nodiscard]] static Json object_of(std::span<Member> members);
};

/// Whether both maps have the same size, and `test` holds for the two members at each index.
template <class Test>
[[nodiscard]] bool members_match(const Map& a, const Map& b, Test test) {
  std::size_t i = 0;
  while (a.size() == b.size() && i < a.size() && test(a[i], b[i])) {
    ++i;
  }
  return i == a.size() && i == b.size();
}

/// Returns the interned node for `text`. Allocates only if the intern table has no such node yet.
[[nodiscard]] Text* interned_text(std::string_view text);

}  // namespace kubeio::json
