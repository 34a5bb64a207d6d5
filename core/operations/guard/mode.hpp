#pragma once

namespace core {

/// How long the guard's controllers stay to look after their holds.
enum class GuardMode {
  watch,    ///< `guard`: for good.
  once,     ///< `rescue --all`: no target is held in advance, since nobody would end that hold.
  release,  ///< `guard --release`: like `once`, and the targets' advance holds are removed.
};

/// Whether a copy that is at risk gets, or keeps, an advance hold.
[[nodiscard]] inline bool may_hold_in_advance(GuardMode mode, bool is_held) {
  return mode == GuardMode::watch || (mode == GuardMode::once && is_held);
}

}  // namespace core
