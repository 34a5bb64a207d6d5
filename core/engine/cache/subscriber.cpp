#include "core/engine/cache/subscriber.hpp"

#include <utility>

namespace core {
namespace {

std::string answer_key(const Site& site, const ObjectRef& ref) {
  return site.cluster + ' ' + ref.type.api_version + ' ' + describe(ref);
}

}  // namespace

Topic::~Topic() {
  for (const Seat& seat : m_seats) {
    seat.reader->m_links[seat.link].topic = nullptr;
  }
}

void Topic::wake() const {
  for (const Seat& seat : m_seats) {
    seat.reader->wake();
  }
}

void Reader::begin_decision() {
  static std::uint64_t decisions = 0;
  m_decision = ++decisions;
  m_confirmed = 0;
  unanswered = std::vector<Error>();
  impatient_at.reset();
  if (m_memory) {
    m_memory->earlier_facts = std::exchange(m_memory->facts, {});
    m_memory->earlier_answers = std::exchange(m_memory->answers, {});
  }
}

void Reader::subscribe(Topic& topic) {
  if (std::exchange(topic.m_last_decision, m_decision) == m_decision) {
    return;
  }
  if (m_confirmed == m_links.size() || m_links[m_confirmed].topic != &topic) {
    unlink_from(m_confirmed);
    m_links.push_back({&topic, topic.m_seats.size()});
    topic.m_seats.push_back({this, m_confirmed});
  }
  ++m_confirmed;
}

void Reader::unlink_from(std::size_t first) {
  for (; m_links.size() > first; m_links.pop_back()) {
    if (const Link link = m_links.back(); link.topic != nullptr) {
      auto& seats = link.topic->m_seats;
      const Topic::Seat moved = seats[link.seat] = seats.back();
      moved.reader->m_links[moved.link].seat = link.seat;
      seats.pop_back();
    }
  }
}

void Reader::end_decision() {
  unlink_from(m_confirmed);
  if (m_memory && m_memory->facts.empty() && m_memory->answers.empty()) {
    m_memory.reset();
  } else if (m_memory) {
    m_memory->earlier_facts.clear();
    m_memory->earlier_answers.clear();
  }
}

void Reader::keep_memory() {
  if (m_memory) {
    m_memory->facts.merge(m_memory->earlier_facts);
    m_memory->answers.merge(m_memory->earlier_answers);
  }
}

void Reader::forget() {
  begin_decision();
  end_decision();
}

Reader::Memory& Reader::memory() {
  if (!m_memory) {
    m_memory = std::make_unique<Memory>();
  }
  return *m_memory;
}

void Reader::remember(Answer answer) {
  const std::string key = answer_key(answer.step.site, answer.step.write.ref);
  memory().answers.insert_or_assign(key, std::move(answer));
}

std::optional<Answer> Reader::recall(const Site& site, const ObjectRef& ref) {
  if (!m_memory) {
    return std::nullopt;
  }
  const std::string key = answer_key(site, ref);
  m_memory->answers.insert(m_memory->earlier_answers.extract(key));
  const auto found = m_memory->answers.find(key);
  return found == m_memory->answers.end() ? std::nullopt : std::optional(found->second);
}

Time Reader::state(const std::string& fact, Time now) {
  const auto& earlier_facts = memory().earlier_facts;
  const auto earlier = earlier_facts.find(fact);
  return memory()
      .facts.try_emplace(fact, earlier == earlier_facts.end() ? now : earlier->second)
      .first->second;
}

}  // namespace core
