#include "user/domain/tree.hpp"

#include <algorithm>
#include <map>

#include "tests/support/test.hpp"
#include "tools/traffic/random.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

using Id = DomainTree::Id;
using enum Resource;
constexpr Id root = DomainTree::root;

void donates_and_shares() {
    DomainTree tree("root", 1000, 100);
    const Id own = tree.add(root, "own", {600, 40});
    const Id sharer = tree.add(root, "sharer", {});
    const Id below = tree.add(sharer, "below", {.instructions = 100});
    tree.spend(own, 50);
    tree.spend(sharer, 30);
    tree.hold(below, 60);
    expect_equal(tree.left(own, instructions), 550U);
    expect_equal(tree.left(sharer, instructions), 270U);
    expect_equal(tree.used(root, instructions), 80U);
    expect_error([&] { tree.hold(sharer, 1); }, "domain sharer: it needs 1 bytes, and root has 0 left");
    expect_error([&] { tree.add(own, "more", {551}); }, "domain more: it needs 551 instructions, and own has 550");

    tree.end(sharer);
    expect(tree.has_ended(below) && !tree.has_ended(own), "only the subtree to end");
    expect_equal(tree.left(root, instructions), 370U);
    expect_equal(tree.left(root, memory), 60U);
    expect_error([&] { tree.add(below, "late", {}); }, "domain below: it has ended");
}

void an_overdraft_costs_the_parent() {
    DomainTree tree("root", 1000, 0);
    const Id child = tree.add(root, "child", {100});
    tree.spend(child, 130);
    expect_equal(tree.left(child, instructions), 0U);
    expect_equal(tree.left(root, instructions), 870U);
    tree.end(child);
    expect_equal(tree.used(root, instructions), 130U);
    expect_equal(tree.left(root, instructions), 870U);
}

void has_limits() {
    DomainTree tree("root", DomainTree::unlimited, 1);
    Id deepest = root;
    for (unsigned depth = 0; depth < DomainTree::max_depth; ++depth) deepest = tree.add(deepest, "a", {UINT64_MAX - 1});
    expect_error([&] { tree.add(deepest, "b", {}); }, "nest at most");
    expect_equal(tree.left(root, instructions), DomainTree::unlimited);
}

/// Does random things to a tree, and keeps totals of its own.
class Economy {
public:
    static constexpr uint64_t total = 10'000;

    explicit Economy(uint64_t seed) : random_(seed) {}

    void step() {
        const std::vector<Id> all = tree_.subtree(root);
        const Id id = all[random_.below(all.size())];
        const uint64_t choice = random_.below(20);
        if (choice < 7) {
            const Donation donation{maybe_amount(id, instructions), maybe_amount(id, memory)};
            attempt(can_have(id, instructions, donation.instructions) && can_have(id, memory, donation.memory),
                    [&] { tree_.add(id, "domain", donation); });
        } else if (choice < 12) {
            const uint64_t bytes = amount(id, memory);
            attempt(can_have(id, memory, bytes), [&] { tree_.hold(id, bytes), held_[id] += bytes; });
        } else if (choice < 17) {
            const uint64_t count = random_.below(tree_.left(id, instructions) / 4 + 1);
            tree_.spend(id, count);
            spent_ += count;
        } else if (id != root) {
            for (const Id member : tree_.subtree(id)) held_.erase(member);
            tree_.end(id);
        }
    }

    /// Every unit is either used, or left in exactly one account.
    void check() const {
        uint64_t held = 0;
        for (const auto& [id, bytes] : held_) held += bytes;
        for (const auto& [resource, used] : {std::pair{instructions, spent_}, {memory, held}}) {
            uint64_t left = 0;
            for (const Id id : tree_.subtree(root)) {
                if (tree_.payer(id, resource) != id) continue;
                left += tree_.left(id, resource);
                expect(tree_.used(id, resource) <= *tree_.limit(id, resource), "a domain to keep to its limit");
            }
            expect_equal(tree_.used(root, resource), used, "what the root is billed");
            expect_equal(used + left, total, "what is used and what is left");
        }
    }

private:
    /// Now and then all that is left, or one more.
    uint64_t amount(Id id, Resource resource) {
        const uint64_t left = tree_.left(id, resource);
        return random_.percent(10) ? left + random_.below(2) : random_.below(left / 3 + 1);
    }
    std::optional<uint64_t> maybe_amount(Id id, Resource resource) {
        return random_.percent(60) ? std::optional(amount(id, resource)) : std::nullopt;
    }
    bool can_have(Id id, Resource resource, std::optional<uint64_t> wanted) const {
        return !tree_.has_ended(id) && wanted.value_or(0) <= tree_.left(id, resource);
    }
    static void attempt(bool should_work, const std::function<void()>& action) {
        should_work ? action() : expect_error(action, "domain");
    }

    traffic::Random random_;
    DomainTree tree_{"root", total, total};
    std::map<Id, uint64_t> held_;
    uint64_t spent_ = 0;
};

void conserves_everything() {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        Economy economy(seed);
        for (int step = 0; step < 80; ++step) economy.step(), economy.check();
    }
}

const Suite tree_suite("domains/tree", [] {
    return Cases{
        {"donates and shares", donates_and_shares},
        {"an overdraft costs the parent", an_overdraft_costs_the_parent},
        {"has limits", has_limits},
        {"conserves everything", conserves_everything},
    };
});

}  // namespace
}  // namespace weir::test
