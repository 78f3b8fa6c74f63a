#include <fmt/format.h>

#include "tools/bench/survey.hpp"

namespace weir::bench::survey {
namespace {

/// Takes away what any tool has attached.
void clear_hooks(const Site& site) {
    Child(site.workshop.command(site.weir({"detach", "--all"}))).finish();
    site.workshop.run({"ip", "link", "set", HookBench::device, "xdp", "off"});
    Child(site.workshop.command({"tc", "qdisc", "delete", "dev", HookBench::device, "clsact"})).finish();
    std::filesystem::remove_all(site.hooks->bpftool_pins());
}

Words attaching_by_bpftool(const Site& site, const std::string& object) {
    return {"sh",
            "-c",
            R"(bpftool prog load "$0" "$1" && exec bpftool net attach xdp pinned "$1" dev "$2")",
            object,
            site.hooks->bpftool_pins(),
            HookBench::device};
}

Words attaching_by_tc(const std::string& object) {
    return {"sh", "-c", R"(tc qdisc add dev "$1" clsact && exec tc filter add dev "$1" ingress bpf da obj "$0" sec tc)",
            object, HookBench::device};
}

/// The first ten showings, one a line.
Words watching(Words words) {
    words.insert(words.begin(), {"sh", "-c", R"("$@" | head -n 10 | wc -l | grep -qx 10)", "sh"});
    return words;
}

Job capturing(const Site& site, std::string name, const Words& arguments, const std::string& filter = "") {
    Job job = against_tcpdump(site, std::move(name), arguments, filter);
    job.ours.ready = job.theirs.ready = "listening on";
    job.theirs.is_slow_to_drain = true;
    return job;
}

Entrant on_wire(const Site& site, Words arguments) {
    arguments.insert(arguments.end(), {"--dev", Wire::receiver});
    return {.words = site.weir(std::move(arguments)), .ready = "attached"};
}

}  // namespace

Jobs attaching_jobs(const Site& site) {
    const std::string flows = site.filter("flows"), plain = site.workshop.built("attach-programs/plain.o");
    const Words ours = site.hooks->attach(flows, {}).words, theirs = attaching_by_bpftool(site, flows);
    const auto clear = [site] { clear_hooks(site); };
    const auto after = [site](const Words& words, uint32_t times = 1) {
        return [=] {
            clear_hooks(site);
            for (uint32_t time = 0; time < times; ++time) site.workshop.run(words);
        };
    };
    const auto several = after(site.hooks->attach(plain, {"--hook", "xdp"}).words, site.scale);
    return {
        {"attach", {ours, clear}, {theirs, clear}, false},
        {"attach --hook tc, tc",
         {site.hooks->attach(plain, {"--hook", "tc"}).words, clear},
         {attaching_by_tc(plain), clear},
         false},
        {"attach --policy", {site.hooks->attach(flows, {"--policy", site.policy()}).words, clear}, {}, false},
        {"attach --replace", {site.hooks->attach(flows, {"--replace"}).words, after(ours)}, {}, false},
        {"attach --drop, 10,000 hosts",
         {site.weir({"attach", "--dev", HookBench::device, "--detach", "--drop", "host @" + site.list_of_hosts()}),
          clear}},
        {"detach",
         {site.weir({"detach", "--all"}), after(ours)},
         {{"bpftool", "net", "detach", "xdp", "dev", HookBench::device}, after(theirs)},
         false},
        {"detach --all, 1 program", {site.weir({"detach", "--all"}), several}},
        {"list, 1 program", {site.weir({"list"}), several}, {{"bpftool", "prog", "show"}}},
    };
}

Jobs map_jobs(const Site& site) {
    clear_hooks(site);
    const std::string id = std::to_string(site.hooks->attach_table(5000 * site.scale));
    const auto by_bpftool = [&](const char* verb) {
        return Words{"bpftool", "map", verb, "id", id, "key", "9", "0", "0", "0"};
    };
    Words update = by_bpftool("update");
    update.emplace_back("value");
    update.insert(update.end(), 16, "1");
    const auto put_back = [site, update] { site.workshop.run(update); };
    return {
        {"maps", {site.weir({"maps", "table"})}},
        {"maps --rows all", {site.weir({"maps", "table", "--rows", "all"})}, {{"bpftool", "map", "dump", "id", id}}},
        {"maps --json", {site.weir({"maps", "table", "--json"})}, {{"bpftool", "map", "dump", "id", id, "-j"}}},
        {"maps --key", {site.weir({"maps", "table", "--key", "9"})}, {by_bpftool("lookup")}},
        {"maps --set", {site.weir({"maps", "table", "--key", "9", "--set", "packets=1"})}, {update}},
        {"maps --watch --json, 10 times",
         {watching(site.weir({"maps", "table", "--watch", "--every", "1ms", "--json"}))},
         {watching({"sh", "-c", R"(for _ in $(seq 10); do bpftool map dump id "$0" -j; done)", id})}},
        {"maps --delete",
         {site.weir({"maps", "table", "--key", "9", "--delete"}), put_back},
         {by_bpftool("delete"), put_back}},
    };
}

Jobs live_jobs(const Site& site) {
    clear_hooks(site);
    const std::string device = Wire::receiver, out = site.output("out.pcap"), control = site.input("control");
    const Entrant events = on_wire(site, {"attach", site.filter("tls_names"), "--json"});
    const Words running = on_wire(site, {"domains", site.domains(site.scale), "--control", control}).words;
    const auto unlink_control = [control] { std::filesystem::remove(control); };
    Job at_xdp = with_peer(capturing(site, "dump --hook xdp", {"-i", device, "--hook", "xdp", "-w", out}),
                           {"xdpdump", "-i", device, "--load-xdp-program", "--use-pcap", "-w", out});
    Job at_tc = capturing(site, "dump --hook tc", {"-i", device, "-w", out}, most_packets);
    at_tc.ours.words.insert(at_tc.ours.words.end(), {"--hook", "tc"});
    Job listing = against_tcpdump(site, "dump -D", {"-D"});
    listing.grows = false;
    return {
        std::move(listing),
        capturing(site, "dump -w, few", {"-i", device, "-w", out}, few_packets),
        capturing(site, "dump -w, most", {"-i", device, "-w", out}, most_packets),
        capturing(site, "dump, printing", {"-i", device}, most_packets),
        capturing(site, "dump -i any", {"-i", "any", "-w", out}, most_packets),
        capturing(site, "dump --immediate-mode", {"-i", device, "--immediate-mode", "-s", "400", "-w", out},
                  most_packets),
        std::move(at_xdp),
        std::move(at_tc),
        {"attach, and its report", on_wire(site, {"attach", site.filter("flows")})},
        {"attach, a socket with events", events},
        {"maps --events",
         {.words = site.weir({"maps", "--events"}), .ready = "listening on", .backdrop = events.words}},
        {"domains --dev", on_wire(site, {"domains", site.domains(3)})},
        {"domains --control, 1 program",
         {.words = site.weir({"domains", "--control", control}), .before = unlink_control, .backdrop = running}},
        {"domains --end, 1 program",
         {.words = site.weir({"domains", "--control", control, "--end", "guest0"}),
          .before = unlink_control,
          .backdrop = running}},
    };
}

}  // namespace weir::bench::survey
