#include <algorithm>

#include "checker/siblings/versions.h"
#include "workloads/generators/key_pool.h"
#include "workloads/workload.h"

namespace faultline::kv {
namespace {

// A worker reads a cart, and in its next operation writes it back with one item added or removed.
class CartGenerator final : public OperationGenerator {
 public:
  CartGenerator(const WorkloadOptions& options, Random random_source)
      : OperationGenerator(options, random_source), keys_(options, get_random().fork_generator()) {}

  void generate_operation(const WorkerSession& session, PendingOperation& pending) override {
    auto pending_cart = carts_.extract(session.index);
    if (!pending_cart) {
      fill_read(keys_.pick_write_key(), pending);
      return;
    }
    auto& [key, items] = pending_cart.mapped();
    std::optional<std::int64_t> removed;
    if (!items.empty() && get_random().next_bool(1, 3)) {
      fill_mutation(OperationFunction::remove, key, pending);
      pending.op.value = allocate_value();
      removed = get_random().pick_element(items);
      std::erase(items, *removed);
    } else {
      fill_mutation(OperationFunction::add, key, pending);
      items.push_back(pending.op.value);
    }
    pending.arguments = {item::open, to_item(ListTag::cart)};
    pending.arguments.insert(pending.arguments.end(), items.begin(), items.end());
    pending.arguments.push_back(item::close);
    if (removed) push_list(pending.arguments, {to_item(ListTag::item), *removed});
  }

  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override {
    if (!pending.op.is_read() || !pending.op.is_ok()) return;
    const ItemSpan items = find_tagged_list(pending.results, ListTag::cart);
    carts_[session.index] = {pending.op.key, {items.begin(), items.end()}};
  }

  Key get_key_count() const override { return keys_.get_key_count(); }

 private:
  struct Cart {
    Key key = 0;
    std::vector<std::int64_t> items;
  };

  KeyPool keys_;
  std::map<std::uint32_t, Cart> carts_;  // read and not yet written, by session
};

}  // namespace

Workload make_cart_workload() {
  return {.name = "cart",
          .summary = "Clients add items to carts and remove them, and merge siblings by union",
          .create_generator = make_generator<CartGenerator>,
          .checks = {check_carts, anomaly::list_plain_write_anomalies(
                                      {&anomaly::resurrection, &anomaly::lost_update})}};
}

}  // namespace faultline::kv
