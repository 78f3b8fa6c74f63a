// Each generated incident is learnt in both ways, and the expression is judged on the packets of another seed.

#include "tools/traffic/incidents.hpp"

#include <algorithm>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "user/learn/learn.hpp"

namespace weir::test {
namespace {

constexpr uint32_t incident_packets = 4000;

/// The wanted packets and then the unwanted ones. Returns how many are wanted.
uint32_t read_labelled(const Scratch& folder, learn::Packets& packets) {
    packets.read(folder / "wanted.pcap");
    const uint32_t wanted = packets.size();
    packets.read(folder / "unwanted.pcap");
    return wanted;
}

void expect_generalises(const learn::Learnt& learnt, const learn::Packets& unseen, uint32_t wanted) {
    expect(learnt.tells_apart, "the examples to be told apart");
    const learn::Marks selected = unseen.select(learnt.expression);
    const auto right = std::count(selected.begin(), selected.begin() + wanted, 1),
               all = std::ranges::count(selected, 1);
    expect(100 * right >= 99 * all && 100 * right >= 99 * int64_t{wanted},
           fmt::format("'{}' to be 99% right, but it selects {}, with {} of the {} wanted", learnt.expression, all,
                       right, wanted));
    expect(learnt.expression.size() <= 110, fmt::format("'{}' to be short", learnt.expression));
}

void check_incident(const traffic::IncidentKind& kind, uint32_t start_percent) {
    const Scratch folder;
    learn::Packets unseen, labelled, mixed;
    traffic::write_incident(kind, {.seed = 2, .packets = incident_packets / 2, .percent = 20}, folder / "");
    const uint32_t wanted = read_labelled(folder, unseen);
    const std::vector<uint32_t> numbers = traffic::write_incident(
        kind, {.packets = incident_packets, .start_percent = start_percent, .percent = 20, .near_miss_percent = 4},
        folder / "");

    const uint32_t shown = read_labelled(folder, labelled);
    expect_generalises(learn::learn_from_labels(labelled, shown), unseen, wanted);
    mixed.read(folder / "mixed.pcap");
    const learn::Indices like{numbers[2] - 1, numbers[150] - 1, numbers[301] - 1, numbers[440] - 1};
    expect_generalises(learn::learn_from_examples(mixed, like, {}), unseen, wanted);
}

const Suite learnt_incidents("learn: incidents", [] {
    return rows(traffic::incident_kinds(), [](const traffic::IncidentKind& kind) { check_incident(kind, 30); });
});

/// Time then says nothing, so the near misses must be known by their looks.
const Suite lasting_incidents("learn: incidents that last the whole capture", [] {
    return rows(traffic::incident_kinds().first(5), [](const traffic::IncidentKind& kind) { check_incident(kind, 0); });
});

}  // namespace
}  // namespace weir::test
