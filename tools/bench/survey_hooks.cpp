#include <fmt/format.h>

#include "tools/bench/survey.hpp"

namespace weir::bench::survey {
namespace {

/// Takes away what either tool has attached.
void clear_hooks(const Site& site) {
    Child(site.workshop.command(site.weir({"detach", "--all"}))).finish();
    site.workshop.run({"ip", "link", "set", HookBench::device, "xdp", "off"});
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

}  // namespace

Jobs attaching_jobs(const Site& site) {
    const std::string flows = site.filter("flows"), plain = site.hooks->object("attach-programs/plain.o");
    const Words ours = site.hooks->attach(flows, {}).words, theirs = attaching_by_bpftool(site, flows);
    const auto clear = [site] { clear_hooks(site); };
    const auto after = [site](const Words& words, uint32_t times = 1) {
        return [=] {
            clear_hooks(site);
            for (uint32_t time = 0; time < times; ++time) site.workshop.run(words);
        };
    };
    const auto several = after(site.hooks->attach(plain, {"--hook", "xdp"}).words, site.scale);
    const std::string hosts =
        site.written("hosts", fmt::format("{}\n", fmt::join(Site::addresses(10'000 * site.scale), "\n")));
    return {
        {"attach", {ours, clear}, {theirs, clear}, false},
        {"attach --replace", {site.hooks->attach(flows, {"--replace"}).words, after(ours)}, {}, false},
        {"attach --drop, 10,000 hosts",
         {site.weir({"attach", "--dev", HookBench::device, "--detach", "--drop", "host @" + hosts}), clear}},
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
    Words update{"bpftool", "map", "update", "id", id, "key", "9", "0", "0", "0", "value"};
    update.insert(update.end(), 16, "1");
    return {
        {"maps", {site.weir({"maps", "table"})}},
        {"maps --rows all", {site.weir({"maps", "table", "--rows", "all"})}, {{"bpftool", "map", "dump", "id", id}}},
        {"maps --json", {site.weir({"maps", "table", "--json"})}, {{"bpftool", "map", "dump", "id", id, "-j"}}},
        {"maps --key",
         {site.weir({"maps", "table", "--key", "9"})},
         {{"bpftool", "map", "lookup", "id", id, "key", "9", "0", "0", "0"}}},
        {"maps --set", {site.weir({"maps", "table", "--key", "9", "--set", "packets=1"})}, {update}},
    };
}

}  // namespace weir::bench::survey
