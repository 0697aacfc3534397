#pragma once

#include <utility>
#include <vector>

#include "base/random.h"
#include "history/operation.h"

namespace faultline {

// Removes an item at random and returns it.
template <class Item>
Item remove_random_item(std::vector<Item>& items, Random& random) {
  const Item taken = std::exchange(items[random.next_below(items.size())], items.back());
  items.pop_back();
  return taken;
}

// A bounded set of keys to revisit. A new key evicts a random one, so a few remain for a long time.
class RecentKeys {
 public:
  explicit RecentKeys(std::size_t capacity) : capacity_(capacity) {}

  bool empty() const { return keys_.empty(); }

  void add_key(Key key, Random& random) {
    if (keys_.size() == capacity_) remove_random_item(keys_, random);
    keys_.push_back(key);
  }
  // Returns a random key, and occasionally removes it, so that no key is read indefinitely.
  Key pick_key(Random& random) {
    constexpr int mean_picks = 64;
    return random.next_bool(1, mean_picks) ? remove_random_item(keys_, random)
                                           : random.pick_element(keys_);
  }

 private:
  std::size_t capacity_;
  std::vector<Key> keys_;
};

}  // namespace faultline
