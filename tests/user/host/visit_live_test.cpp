#include <thread>

#include "tests/user/attach/site.hpp"
#include "tests/user/host/inn.hpp"

namespace weir::test::visits {
namespace {

/// It watches `near`, and `frames` are sent there at each visit's first checkpoint, by when the agent is at its hook.
struct LiveInn : Inn {
    LiveInn(const Site& site, const Frames& frames, std::string_view terms = {}) : Inn({}, terms) {
        traffic = host::traffic_from(Setting::parse("uplink.dev = 'near'", "host.toml"), {});
        checkpoint_interval = {};
        on_save = [this, &site, frames] {
            if (checkpoints.size() == 1) site.send("far", frames);
            after_sending();
        };
    }

    std::function<void()> after_sending = [] {};
};

void counts_at_a_hook() {
    const Site site;
    const Fleet fleet;
    LiveInn inn(site, datagrams({90, 60, 70, 90}));
    const agent::Bundle first = fleet.launch(R"(itinerary = ["a", "b"]
                                                stay = { packets = 4 }
                                                set = { shortest = 70, talks = 1 }
                                                maps.trip.role = "carried")",
                                             guest_source);
    const host::VisitResult result = inn.visit(first);
    expect_ending(result, agent::Findings::Ending::stayed);
    expect(result.findings.is_live, "live findings");
    expect_equal(counts_in(result.findings.results, first, "lengths"), "70=1 90=2");
    expect_equal(counts_in(result.findings.results, first, "total"), "0=4");
    expect_equal(result.findings.events.at(index_of_map(first, "events")).size(), 4U, "the count of events");
    expect_equal(result.spent, Inn(datagrams({90, 60, 70, 90})).visit(first).spent, "the bill, beside a capture's");

    inn.checkpoints.clear();
    expect_equal(counts_in(inn.visit(passed_on(first, result, fleet)).carried, first, "trip"), "0=8");
}

void counts_in_a_cgroup() {
    const Site site;
    const Cgroup cgroup(site);
    for (const char* direction : {"ingress", "egress"}) {
        Inn inn({}, {}, "hooks = ['cgroup']\nactions = ['observe']");
        const std::string offer = fmt::format("web = {{ cgroup = '{}', direction = '{}' }}", cgroup.path(), direction);
        inn.traffic = host::traffic_from(Setting::parse(offer, "host.toml"), {});
        inn.checkpoint_interval = {};
        size_t arrived = 0;
        inn.on_save = [&] {
            if (inn.checkpoints.size() == 1) arrived = cgroup.echo(udp_frames({60, 70, 80}));
        };
        const agent::Bundle bundle =
            Fleet().launch("filter = 'udp port 9'\nhook = 'cgroup'\nitinerary = ['a']\nstay.packets = 3");
        const host::VisitResult result = inn.visit(bundle);
        expect_ending(result, agent::Findings::Ending::stayed);
        expect_equal(counts_in(result.findings.results, bundle, "matches"), "0=3");
        expect_equal(arrived, 3U, "the packets that arrive");
    }
}

void resumes_at_a_hook() {
    const Site site;
    LiveInn inn(site, datagrams({60, 60, 60}));
    const agent::Bundle bundle = Fleet().launch("itinerary = ['a']\nstay = { packets = 6 }", guest_source);
    host::Recall recall;
    inn.after_sending = [&] { recall.request(host::Recall::Reason::suspended); };
    expect(inn.visit(bundle, recall).is_suspended, "a suspension");
    site.send("far", datagrams({99}));

    const agent::Blob checkpoint = std::exchange(inn.checkpoints, {}).back();
    const host::VisitResult result = inn.visit(bundle, {}, checkpoint);
    expect_equal(counts_in(result.findings.results, bundle, "lengths"), "60=6");
    expect_equal(result.findings.packets, 6U);
}

/// It does not wait for the kernel to let go of the hook, but its premises do.
void leaves_nothing_behind() {
    const Site site;
    expect_ending(LiveInn(site, datagrams({60})).visit(Fleet().launch("itinerary = ['a']\nstay.packets = 1")),
                  agent::Findings::Ending::stayed);
    expect_equal(site.witnessed(), "", "what is attached");
}

void counts_just_the_packets_that_it_ran() {
    const Site site;
    const std::jthread flood([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) site.send("far", datagrams({60}));
    });
    LiveInn inn(site, {});
    const agent::Bundle bundle = Fleet().launch("itinerary = ['a']\nstay.packets = 20");
    const agent::Findings findings = inn.visit(bundle).findings;
    const int64_t ran = std::stoll(counts_in(findings.results, bundle, "totals").substr(2));
    expect(std::abs(ran - static_cast<int64_t>(findings.packets)) <= 1, "no difference but a packet that was running");
}

void leaves_a_hook_once_it_is_spent() {
    const Site site;
    LiveInn inn(site, datagrams(std::vector<size_t>(200, 60)));
    const agent::Bundle bundle = Fleet().launch("itinerary = ['a']\nstay = '1h'\ncurrency = 2000");
    const host::VisitResult result = inn.visit(bundle);
    expect_ending(result, agent::Findings::Ending::spent);
    expect(result.spent <= 2000 && result.findings.skipped > 100, "most packets to be skipped");
}

void fails_without_its_interface() {
    const Site site;
    LiveInn inn(site, {});
    inn.traffic[0].target = "absent";
    expect_ending(inn.visit(Fleet().launch("itinerary = ['a']")), agent::Findings::Ending::failed);
}

const Suite visit_live_suite("user/host/visit-live", [] {
    return Cases{{"counts at a hook", counts_at_a_hook},
                 {"counts in a cgroup", counts_in_a_cgroup},
                 {"leaves nothing behind", leaves_nothing_behind},
                 {"counts just the packets that it ran", counts_just_the_packets_that_it_ran},
                 {"resumes at a hook", resumes_at_a_hook},
                 {"leaves a hook once it is spent", leaves_a_hook_once_it_is_spent},
                 {"fails without its interface", fails_without_its_interface}};
});

}  // namespace
}  // namespace weir::test::visits
