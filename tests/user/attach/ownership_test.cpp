// Who holds a program at its hook, what shares it, and what is left afterwards.
#include <atomic>
#include <list>
#include <thread>

#include "tests/user/attach/site.hpp"
#include "user/attach/inventory.hpp"
#include "user/attach/kernel_objects.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

struct AtHook {
    const char* name;
};
constexpr AtHook shared_hooks[] = {{"xdp"}, {"tc"}};

std::string listed_names(const Site& site) {
    std::string names;
    for (const Listed& one : list_attachments(site.pins())) names += (names.empty() ? "" : " ") + one.lease.name_text();
    return names;
}

size_t pin_folders(const Site& site) {
    return std::ranges::count_if(std::filesystem::directory_iterator(site.pins()),
                                 [](const auto& it) { return it.is_directory(); });
}

void runs_in_order(const AtHook& hook) {
    const Site site;
    const auto attach = [&](const char* name, uint32_t priority, int dropped) {
        AttachOptions options = site.options(hook.name);
        options.name = name;
        options.priority = priority;
        return std::make_unique<Attachment>(built_programs(hook.name, {fmt::format("dropped_length={}", dropped)}),
                                            options);
    };
    auto second = attach("second", 50, 62);
    const auto third = attach("third", 50, 63);
    const auto first = attach("first", 10, 61);
    expect_equal(listed_names(site), "first second third");
    const Frames frames = udp_frames({60, 61, 62, 63});
    site.send("far", frames);
    expect_equal(fmt::format("{} {} {}", seen_by(*first), seen_by(*second), seen_by(*third)), "4 3 2");
    expect_equal(third->verdicts().packets(), 2U);
    second.reset();
    site.send("far", frames);
    expect_equal(fmt::format("{} {}", seen_by(*first), seen_by(*third)), "8 5");
}

void kill_removes_only_its_own(const AtHook& hook) {
    const Site site;
    const auto arguments = [&](int dropped) {
        return fmt::format("$PROGRAMS/meter.o --dev near --hook {0} --name drop{1} --set dropped_length={1} --no-count",
                           hook.name, dropped);
    };
    Attached first(site, arguments(61));
    Attached second(site, arguments(62));
    Attached third(site, arguments(63));
    // No weir command runs between a kill and the check, so nothing tidies up.
    const Attachment behind(built_programs("tc"), [&] {
        AttachOptions options = site.options("tc");
        options.priority = 100;
        return options;
    }());
    const auto passes = [&](size_t length) {
        const uint64_t before = seen_by(behind);
        site.send("far", udp_frames({length}));
        return seen_by(behind) > before;
    };
    expect(!passes(61) && !passes(62) && !passes(63) && passes(64), "all three to drop");
    first.stop(SIGKILL);
    eventually([&] { return passes(61); }, "the first to go");
    third.stop(SIGKILL);
    eventually([&] { return passes(63); }, "the third to go");
    expect(!passes(62), "the second to stay");
    expect_equal(listed_names(site), "drop62 meter_tc");
    expect(!passes(62) && passes(61), "tidying to change nothing");
    second.stop(SIGKILL);
    eventually([&] { return passes(62); }, "the second to go");
}

void kill_leaves_nothing(const AtHook& hook) {
    const Site site;
    Attached attached(site, fmt::format("$PROGRAMS/meter.o --dev near --hook {}", hook.name));
    expect_equal(site.witnessed(), "weir_dispatch");
    const bool has_link = list_attachments(site.pins()).at(0).lease.holder == attach::Lease::Holder::link;
    attached.stop(SIGKILL);
    if (!has_link) expect_equal(listed_names(site), "");
    expect_equal(site.witnessed(), "");
}

/// The dispatcher's code has no use for the lease of a last program that is not counted.
void kill_of_the_last_is_tidied(const AtHook& hook) {
    const Site site;
    const auto dispatchers_maps = [&] {
        const Descriptor program = attach::open_program(site.programs_at_hooks().at(0));
        return attach::map_ids_of(program.get());
    };
    const std::string arguments = fmt::format("$PROGRAMS/meter.o --dev near --hook {} --no-count", hook.name);
    const Attached first(site, arguments + " --name first");
    Attached last(site, arguments + " --name last");
    const uint32_t slot = list_attachments(site.pins()).at(1).lease.slot;
    last.stop(SIGKILL);
    expect_equal(std::ranges::count(dispatchers_maps(), slot), 1);
    expect_equal(listed_names(site), "first");
    expect_equal(std::ranges::count(dispatchers_maps(), slot), 0);
}

void outlives_its_command(const AtHook& hook) {
    const Site site;
    site.output_of(fmt::format("weir attach $PROGRAMS/meter.o --dev near --hook {} --detach --name kept", hook.name));
    site.send("far", udp_frames({60, 61}));
    {
        const Attachment visitor(built_programs(hook.name), site.options(hook.name));
    }
    site.send("far", udp_frames({62}));
    expect_equal(seen_in(site.json_of("weir maps kept --json; weir detach kept")), 3U);
    expect_equal(site.witnessed(), "");
    expect_equal(pin_folders(site), 0U);
}

/// With `counts`, the hook runs a dispatcher, and otherwise the program itself where it can.
void replace_under_traffic(const AtHook& hook, bool counts) {
    const Site site;
    AttachOptions options = site.options(hook.name);
    options.counts = counts;
    const ProgramSet versions[] = {built_programs(hook.name), built_programs(hook.name, {"dropped_length=99"})};
    auto current = std::make_unique<Attachment>(versions[0], options);
    options.replace = true;
    std::atomic<uint64_t> sent = 0;
    std::jthread sender([&, frames = udp_frames({60, 61, 62, 63})](const std::stop_token& stop) {
        for (; !stop.stop_requested(); sent += frames.size()) site.send("far", frames);
    });
    for (int round = 1; round <= 6; ++round) {
        for (const uint64_t before = sent; sent == before;) std::this_thread::yield();
        auto next = std::make_unique<Attachment>(versions[round % 2], options);
        expect(next->id() == current->id() && current->state() == Attachment::State::replaced, "the old one to know");
        current = std::move(next);
        // A neighbour that comes and goes must not disturb it either.
        if (round == 3) const Attachment neighbour(versions[0], site.options(hook.name));
    }
    sender = {};
    eventually([&] { return seen_by(*current) >= sent; }, "no packet to be missed");
    expect_equal(seen_by(*current), sent.load(), "the count of packets");
    if (counts) expect_equal(current->verdicts().packets(), sent.load(), "the count of verdicts");
}

void leaves_other_tools_alone() {
    const Site site;
    site.output_of(R"(bpftool prog loadall $PROGRAMS/plain.o $WEIR_PINS/theirs
        bpftool net attach xdp pinned $WEIR_PINS/theirs/plain_xdp dev near
        tc qdisc add dev near clsact; tc filter add dev near ingress bpf da pinned $WEIR_PINS/theirs/plain_tc)");
    expect_error([&] { const Attachment busy(built_programs("xdp"), site.options("xdp")); }, "busy with program");
    {
        const Attachment meter(built_programs("tc"), site.options("tc"));
        site.send("far", udp_frames({60}));
        expect_equal(seen_by(meter), 1U);
    }
    site.output_of("weir detach --all");
    expect_equal(site.witnessed(), "plain_xdp plain_tc");
    expect_equal(pin_folders(site), 1U);
}

void a_lone_program_is_found_without_its_pins() {
    const Site site;
    site.output_of("weir attach $PROGRAMS/meter.o --dev near --hook xdp --detach");
    expect_contains(site.output_of("WEIR_PINS=/proc weir list"), "meter_xdp");
}

void several_leave_at_once() {
    const Site site;
    const ProgramSet programs = built_programs("tc");
    AttachOptions options = site.options("tc");
    std::list<Attachment> all;
    for (const char* name : {"goes", "stays", "goes"}) {
        options.name = name;
        all.emplace_back(programs, options);
    }
    expect_equal(detach(site.pins(), {"goes"}, true).size(), 2U);
    site.send("far", udp_frames({60}));
    for (const Attachment& one : all) {
        const bool stays = one.lease().name_text() == "stays";
        expect_equal(seen_by(one), stays ? 1U : 0U);
        expect(one.state() == (stays ? Attachment::State::running : Attachment::State::removed), "each to know");
    }
}

void replacing_takes_over_from_a_command() {
    for (const char* hook : {"xdp", "socket"}) {
        const Site site;
        Attached old(site, fmt::format("$PROGRAMS/meter.o --dev near --hook {}", hook));
        site.send("far", udp_frames({60, 61}));
        Attached next(site, fmt::format("$PROGRAMS/wider_meter.o --dev near --hook {} --replace", hook));
        expect_equal(seen_in(old.report(0)), 2U);
        site.send("far", udp_frames({62}));
        site.output_of("weir detach --dev near");
        const nlohmann::json report = next.report(0);
        expect_equal(seen_in(report), 3U, "the count in the map that is kept");
        expect_equal(report["maps"]["lengths"].size(), 1U, "the entries of the one that is not");
    }
}

void replacing_keeps_a_detached_one_detached() {
    const Site site;
    site.output_of(R"(weir attach $PROGRAMS/meter.o --dev near --hook xdp --detach
        weir attach $PROGRAMS/meter.o --dev near --hook xdp --replace --set knob=8)");
    expect_equal(site.witnessed(), "meter_xdp", "a lone program, with no dispatcher");
    expect_equal(pin_folders(site), 1U);
    expect_equal(site.json_of("weir maps .data --json")["maps"][".data"][0]["value"]["knob"].get<int>(), 8);
}

void a_failed_replacement_changes_nothing() {
    const Site site;
    const Cgroup cgroup(site);
    AttachOptions options = site.options("cgroup");
    options.place.target = cgroup.path();
    options.name = "guard";
    options.detach = true;
    const Attachment meter(built_programs("cgroup", {"dropped_length=66"}), options);
    options.replace = true;
    expect_error([&] { const Attachment next(built_programs("cgroup", {}, "oddities"), options); },
                 "`int congested(struct __sk_buff* skb) {");
    expect_equal(cgroup.echo(udp_frames({80, 81})), 1U);
    expect_equal(listed_names(site), "guard");
    expect_equal(pin_folders(site), 1U);
}

void ends_on_time() {
    const Site site;
    Attached waiting(site, "$PROGRAMS/meter.o --dev near --hook socket --for 50ms");
    expect_equal(waiting.report(0)["packets"].get<int>(), 0);

    const Attachment behind(built_programs("tc"), site.options("tc"));
    site.output_of("weir attach $PROGRAMS/meter.o --dev near --hook xdp --set dropped_length=60 --detach --for 50ms");
    eventually([&] { return site.send("far", udp_frames({60})), seen_by(behind) > 0; },
               "the kernel to stop running it");
    expect_equal(listed_names(site), "meter_tc");
    expect_equal(pin_folders(site), 0U);
}

void notices_a_lost_interface() {
    const Site site;
    Attached attached(site, "$PROGRAMS/meter.o --dev near --hook tc");
    site.output_of("weir attach $PROGRAMS/meter.o --dev near --hook xdp --detach; ip link delete dev near");
    const Finished finished = attached.wait();
    expect_equal(finished.status, 2, "the status");
    expect_contains(finished.err, "near: it has gone");
    expect_contains(finished.out, "\"maps\"");
    expect_equal(listed_names(site), "");
    expect_equal(pin_folders(site), 0U);
}

void an_idle_verdict_skips_nobody() {
    const Site site;
    const Attachment first(built_programs("tc", {}, "oddities"), site.options("tc"));
    const Attachment second(built_programs("tc"), site.options("tc"));
    site.send("far", udp_frames({60}));
    expect_equal(first.verdicts().rows().at(0).verdict, "TC_ACT_PIPE");
    expect_equal(seen_by(second), 1U);
}

void fills_a_hook() {
    const Site site;
    const ProgramSet programs = built_programs("tc", {}, "plain");
    std::list<Attachment> all;
    while (all.size() < 16) all.emplace_back(programs, site.options("tc"));
    expect_error([&] { all.emplace_back(programs, site.options("tc")); }, "is full, with 16");
    site.send("far", udp_frames({60}));
    expect_equal(all.back().verdicts().packets(), 1U);
}

const Suite order("attach live: order", [] { return rows(shared_hooks, runs_in_order); });
const Suite one_killed("attach live: one of several killed",
                       [] { return rows(shared_hooks, kill_removes_only_its_own); });
const Suite killed("attach live: killed", [] { return rows(shared_hooks, kill_leaves_nothing); });
const Suite last_killed("attach live: the last killed", [] { return rows(shared_hooks, kill_of_the_last_is_tidied); });
const Suite pinned("attach live: detached", [] { return rows(shared_hooks, outlives_its_command); });
const Suite replaced("attach live: replaced under traffic", [] {
    return rows(shared_hooks, [](const AtHook& hook) {
        for (const bool counts : {false, true}) replace_under_traffic(hook, counts);
    });
});
const Suite ownership("attach live: ownership", [] {
    return Cases{{"leaves other tools alone", leaves_other_tools_alone},
                 {"a lone program is found without its pins", a_lone_program_is_found_without_its_pins},
                 {"several leave at once", several_leave_at_once},
                 {"replacing takes over from a command", replacing_takes_over_from_a_command},
                 {"replacing keeps a detached one detached", replacing_keeps_a_detached_one_detached},
                 {"a failed replacement changes nothing", a_failed_replacement_changes_nothing},
                 {"ends on time", ends_on_time},
                 {"notices a lost interface", notices_a_lost_interface},
                 {"an idle verdict skips nobody", an_idle_verdict_skips_nobody},
                 {"a hook takes sixteen", fills_a_hook}};
});

}  // namespace
}  // namespace weir::test
