#include <fmt/format.h>

#include "tools/bench/survey.hpp"
#include "tools/traffic/incidents.hpp"

namespace weir::bench::survey {
namespace {

/// Rules in a row, each of which tests a byte of the Ethernet header and may count.
std::string assembly_of(uint32_t instructions) {
    constexpr uint32_t rule_size = 4;
    std::string text =
        "ldxw r2, [r1+0]\nldxw r3, [r1+4]\nmov r0, 2\nmov r4, r2\nadd r4, 14\njle r4, r3, rules\nexit\n"
        "rules:\nmov r6, 0\n";
    for (uint32_t rule = 0; rule < instructions / rule_size; ++rule)
        text += fmt::format("ldxb r5, [r2+{0}]\njset r5, {1}, next{2}\nadd r6, r5\nnext{2}:\nxor r6, r5\n", rule % 14,
                            rule % 255 + 1, rule);
    return text + "stxdw [r10-8], r6\nexit\n";
}

/// An object whose one program is that bytecode.
std::string object_of(const Site& site, const std::string& bytecode) {
    const std::string wrapper = site.written(
        "wrapper.s", fmt::format(".section xdp,\"ax\",@progbits\n.globl rules\n.type rules,@function\nrules:\n"
                                 ".incbin \"{}\"\n.size rules, .-rules\n",
                                 bytecode));
    return site.printed("rules.o", {"llvm-mc-19", "-triple=bpf", "-filetype=obj", wrapper});
}

Entrant loading_by_bpftool(const Site& site, const std::string& object) {
    if (!site.hooks) return {};
    const std::filesystem::path pins = site.hooks->bpftool_pins();
    return {{"bpftool", "prog", "loadall", object, pins}, [pins] { std::filesystem::remove_all(pins); }};
}

std::string rules_in(const Site& site, uint32_t count) {
    Words rules = addresses(count);
    for (std::string& rule : rules)
        rule = fmt::format(R"({{"key": {{"length": 32, "address": "{}"}}, "value": {{}}}})", rule);
    return site.written("rules.json", fmt::format(R"({{"maps": {{"ipv4_rules": [{}]}}}})", fmt::join(rules, ",")));
}

/// What libpcap makes of that many hosts.
std::string listing_of(const Site& site, uint32_t hosts) {
    const std::string expression = fmt::format("ip src {}", fmt::join(addresses(hosts), " or "));
    return site.printed("listing", site.weir({"dump", "-ddd", "-O", expression}));
}

void add_learning(const Site& site, Jobs& jobs) {
    const std::vector<uint32_t> numbers = write_incident(
        traffic::incident_kinds().back(), {.seed = 7919, .packets = 10'000 * site.scale}, site.input(""));
    const std::string like = fmt::format("{},{},{}", numbers.front(), numbers[numbers.size() / 2], numbers.back());
    jobs.push_back({"learn --like", {site.weir({"learn", "-r", site.input("mixed.pcap"), "--like", like})}});
    jobs.push_back(
        {"learn --wanted",
         {site.weir({"learn", "--wanted", site.input("wanted.pcap"), "--unwanted", site.input("unwanted.pcap")})}});
}

}  // namespace

Jobs program_jobs(const Site& site) {
    const std::string assembly = site.written("rules.s", assembly_of(300 * site.scale));
    const std::string object = object_of(site, site.printed("rules.bin", site.weir({"asm", assembly})));
    const std::string llvm_assembly = site.printed(
        "rules.llvm.s",
        {"sh", "-c", R"(llvm-objdump-19 -d --no-show-raw-insn --no-leading-addr "$0" | sed -n 's/ <rules.*//; /^\s/p')",
         object});
    const std::string proof = site.input("rules.proof");
    site.workshop.run(site.weir({"verify", object, "--certify", proof}));
    const std::string listing = listing_of(site, 10 * site.scale);
    const Entrant kernel = loading_by_bpftool(site, object);
    Jobs jobs{
        {"asm", {site.weir({"asm", assembly})}, {{"llvm-mc-19", "-triple=bpf", "-filetype=obj", llvm_assembly}}},
        {"disasm", {site.weir({"disasm", object})}, {{"llvm-objdump-19", "-d", object}}},
        {"disasm --graph", {site.weir({"disasm", "--graph", object})}},
        {"verify", {site.weir({"verify", object})}, kernel},
        {"verify --certificate", {site.weir({"verify", object, "--certificate", proof})}, kernel},
        {"verify --certify", {site.weir({"verify", object, "--certify", site.output("proof")})}},
        {"verify --policy", {site.weir({"verify", object, "--policy", site.policy()})}},
        {"verify --least-policy", {site.weir({"verify", object, "--least-policy"})}},
        {"verify --kernel --json", {site.weir({"verify", object, "--kernel", "6.1", "--json"})}, kernel},
        {"verify --then", {site.weir({"verify", object, "--then", object})}},
        {"verify, a listing of 10 hosts", {site.weir({"verify", listing})}},
        {"disasm --ebpf, the same", {site.weir({"disasm", "--ebpf", listing})}},
        {"verify --sandbox", {site.weir({"verify", object, "--sandbox"})}},
    };
    for (const std::string name : {"flows", "blocklist", "syn_limit", "checksums", "tls_names"})
        jobs.push_back({"verify " + name,
                        {site.weir({"verify", site.filter(name)})},
                        loading_by_bpftool(site, site.filter(name)),
                        false});
    return jobs;
}

Jobs running_jobs(const Site& site) {
    const std::string capture = site.capture();
    const auto running = [&](std::string_view program, Words options = {}) {
        options.insert(options.begin(), {"run", site.filter(program), "-r", capture});
        return Entrant{site.weir(std::move(options))};
    };
    const std::string report = site.printed("report.json", running("flows", {"--json"}).words);
    Jobs jobs{
        {"run, against --engine kernel", running("flows"),
         site.hooks ? running("flows", {"--engine", "kernel"}) : Entrant{}},
        {"run --engine interpreter", running("flows", {"--engine", "interpreter"})},
        {"run --json", running("flows", {"--json"})},
        {"run --rows all", running("flows", {"--rows", "all"})},
        {"run --expect", running("flows", {"--expect", report})},
        {"run --policy", running("flows", {"--policy", site.policy()})},
        {"run --sandbox", running("flows", {"--sandbox"})},
        {"run --then", running("flows", {"--then", site.filter("talkers")})},
        {"run --coverage", running("flows", {"--coverage", site.output("lcov")})},
        {"run --trace", running("flows", {"--trace", "9000"})},
        {"run -w", running("rewrite", {"-w", site.output("out.pcap")})},
        {"run -w --verdict", running("checksums", {"-w", site.output("out.pcap"), "--verdict", "drop"})},
        {"run, a listing, against tcpdump",
         {site.weir({"run", site.printed("listing", site.weir({"dump", "-ddd", few_packets})), "-r", capture})},
         {site.workshop.dump(Tool::tcpdump, {"-r", capture, "--count"}, few_packets).words}},
        {"run, with events", running("tls_names", {"--json"})},
        {"run --maps, 6,000 entries", running("blocklist", {"--maps", rules_in(site, 6000 * site.scale)})},
        {"domains -r", {site.weir({"domains", site.domains(3), "-r", capture})}},
        {"domains, 2 programs", {site.weir({"domains", site.domains(2 * site.scale)})}},
    };
    add_learning(site, jobs);
    return jobs;
}

}  // namespace weir::bench::survey
