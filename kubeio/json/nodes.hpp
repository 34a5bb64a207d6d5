#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kubeio/json/value.hpp"

// What a Json points to. Only this folder sees it.
namespace kubeio::json {

struct Node {
  enum class Kind : std::uint8_t { text, list, map };

  explicit Node(Kind what) : kind(what) {}
  /// A copy is a new node: it has one owner, and is neither pooled nor open.
  Node(const Node& other) : kind(other.kind) {}
  Node& operator=(const Node&) = delete;

  std::uint32_t owners : 28 = 1;
  Kind kind : 2;
  /// A reference into it may still be written through, so it cannot be shared.
  bool is_open : 1 = false;
  /// It is the one node of its content that the pool hands out, and never changes.
  bool is_pooled : 1 = false;
  std::uint32_t hash = 0;
  Node* next_in_pool = nullptr;
};

/// A node of the same content, which shares its parts.
[[nodiscard]] Node* copy_of(const Node& node);
/// The node with one more owner, or a copy of it if it is open.
[[nodiscard]] Node* share(Node* node);
void drop(Node* node) noexcept;
/// In place of the node, one that nobody else has, and that is open.
[[nodiscard]] Node* open(Node* node);
/// In place of the node, the pool's node of the same content.
[[nodiscard]] Node* pooled(Node* node);
void leave_pool(const Node& node) noexcept;

/// One owner's hold on a node.
template <class T>
class Hold {
 public:
  explicit Hold(T* node) : m_node(node) {}
  Hold(const Hold& other) : m_node(static_cast<T*>(share(other.m_node))) {}
  Hold(Hold&& other) noexcept : m_node(std::exchange(other.m_node, nullptr)) {}
  Hold& operator=(Hold other) noexcept {
    std::swap(m_node, other.m_node);
    return *this;
  }
  ~Hold() {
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
  Hold<Text> key;
  Json value;
};

/// An object's members, in the order of their keys. Those that it is made with lie right behind it,
/// since reading a large cache is mostly waiting for memory. None ever moves: one that is added
/// later lies by itself, and a list of addresses then gives the order.
class Map : public Node {
 public:
  /// `member(i)` gives each of them.
  template <class Source>
  [[nodiscard]] static Map* make(std::size_t count, Source member) {
    Map* map = ::new (::operator new(sizeof(Map) + count * sizeof(Member))) Map();
    for (; map->m_built < count; ++map->m_built) {
      ::new (map->built() + map->m_built) Member(member(map->m_built));
    }
    return map;
  }
  static void destroy(Map* map) noexcept;

  [[nodiscard]] bool is_compact() const { return !m_order; }
  [[nodiscard]] std::size_t size() const { return m_order ? m_order->size() : m_built; }
  [[nodiscard]] Member& operator[](std::size_t index) const {
    return m_order ? *(*m_order)[index] : built()[index];
  }
  /// The index of the member, or `size()`.
  [[nodiscard]] std::size_t find(std::string_view key) const;
  /// Adds a null under a key that it does not have.
  Member& insert(std::string_view key);
  void erase(std::size_t index);

 private:
  Map() : Node(Kind::map) {}

  [[nodiscard]] Member* built() const {
    return reinterpret_cast<Member*>(const_cast<Map*>(this) + 1);
  }
  [[nodiscard]] bool is_built(const Member* member) const;
  [[nodiscard]] std::size_t place_of(std::string_view key) const;
  std::vector<Member*>& order();

  std::size_t m_built = 0;
  std::unique_ptr<std::vector<Member*>> m_order;
};

/// The way into a Json.
struct Inside {
  [[nodiscard]] static Node* node(const Json& json) {
    return json.has_node() ? json.m_data.node : nullptr;
  }
  /// The number or the address that it holds.
  [[nodiscard]] static std::uint64_t bits(const Json& json);
  [[nodiscard]] static Json holding(Json::Type type, Node* node);
  /// From members in any order. Of two with one key, the later counts. They are moved from.
  [[nodiscard]] static Json object_of(std::span<Member> members);
};

/// Whether they have as many members, and each pair passes the test.
template <class Test>
[[nodiscard]] bool agree(const Map& a, const Map& b, Test test) {
  std::size_t i = 0;
  while (a.size() == b.size() && i < a.size() && test(a[i], b[i])) {
    ++i;
  }
  return i == a.size() && i == b.size();
}

/// As `pooled`, and makes no node if the pool has one.
[[nodiscard]] Text* pooled_text(std::string_view text);

}  // namespace kubeio::json
