// Attaching under a policy, and in the sandbox.
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "tests/user/attach/site.hpp"

namespace weir::test {
namespace {

constexpr const char* attach_reader = "weir attach $PROGRAMS/reader.o --program reader --dev near";

void write_policy(const Site& site, std::string_view rest = "") {
    site.folder().write("p", fmt::format("hooks = ['xdp', 'tc']\nactions = ['observe']\n{}", rest));
}

void expect_failure(const Site& site, std::string_view script, int status, std::string_view message,
                    Place place = Place::current()) {
    const Finished finished = site.folder().run(script);
    expect_contains(finished.err, message, place);
    expect_equal(finished.status, status, "the status", place);
}

void secrets_reach_only_their_recipients() {
    const Site site;
    write_policy(site, "hold = ['notes']\nrelease.initials = ['owner']");
    Attached reader(site, fmt::format("$PROGRAMS/reader.o --program reader --dev near --policy {} --set peeks=1",
                                      (site.folder() / "p").string()));
    site.send("far", udp_frames({60, 61}));
    expect_equal(site.json_of("weir maps initials --json --as owner")["maps"]["initials"][0]["value"].get<int>(), 2);
    expect(!site.json_of("weir maps --json")["maps"].contains("initials"), "it to be withheld");
    expect_failure(site, "weir maps initials --key 0", 2, "--as owner");
    expect_failure(site, "weir maps reader --events", 2, "--approve notes");
    expect_failure(site, "weir maps reader weir.ledger --set 0", 2, "has no map weir.ledger");

    site.output_of("weir maps reader .bss --set peeked_offset=43");
    site.send("far", udp_frames({60}));
    const nlohmann::json report = reader.report();
    expect_equal(report["withheld"].dump() + report["events"].dump(), R"(["initials","notes"]{})");
    expect_equal(report["verdicts"].dump(), R"({"XDP_PASS":3})");
    expect_equal(report["stops"][0]["line"].dump() + ' ' + report["stops"][0]["packets"].dump(), "34 1");
    expect(report["bill"]["instructions"] > 0, "a bill");
    expect(!report["maps"].contains("initials") && !report["maps"].contains("weir.ledger"), "neither map");
}

void replacing_launders_nothing() {
    const Site site;
    write_policy(site, "hold = ['notes', 'initials']\nallowance = 1");
    site.output_of(fmt::format("{} --policy p --detach", attach_reader));
    site.send("far", udp_frames({60, 61}));
    expect_equal(site.json_of("weir maps --json")["bill"]["skipped"].get<int>(), 1);

    // The rewrites drop a function that is never called, and add code before the first line.
    const std::string id = site.json_of("weir list --json")["attachments"][0]["program_id"].dump();
    const std::string code = site.output_of("bpftool prog dump xlated id " + id);
    for (const char* part : {"int reader(struct xdp_md", "int note_key(", "weir_find_or_add(&initials"})
        expect_contains(code, part);
    expect(code.find("int forget_key(") == code.npos, "no trace of the function that was dropped");

    expect_failure(site, fmt::format("{} --replace", attach_reader), 2, "it runs under a policy");
    expect_failure(site, fmt::format("{} --replace --policy p --set by_payload=0", attach_reader), 0,
                   "initials starts afresh");
    const nlohmann::json after = site.json_of("weir maps --json");
    expect_equal(after["maps"]["initials"].dump() + after["bill"]["instructions"].dump(), "[]0");
    expect_equal(seen_in(after), 1U, "the count in a public map");
}

void neighbours_cannot_be_bypassed() {
    const Site site;
    write_policy(site);
    const std::string at_tc = "weir attach --dev near --hook tc --detach ";
    site.output_of(at_tc + "$PROGRAMS/meter.o");
    const std::string stranger = at_tc + "$PROGRAMS/reader.o --policy p --priority 1 --program ";
    expect_failure(site, stranger + "caller", 2, "could use up a packet's tail calls");
    expect_failure(site, stranger + "translator", 1, "\"modify\" is not among the policy's actions");

    // By itself, its TC_ACT_OK would skip the meter.
    site.output_of("sed -i s/observe/modify/ p; " + stranger + "translator");
    site.send("far", udp_frames({60}));
    expect_equal(seen_in(site.json_of("weir maps meter_tc --json")), 1U);
    expect_failure(site, at_tc + "$PROGRAMS/reader.o --policy p --program caller", 2, "could rewrite the headers");
    site.output_of("weir detach --all");
}

/// A kernel that hardens a program refuses an index into its stack that varies.
void a_shared_hook_still_hardens() {
    const Site site;
    site.folder().write("indexed",
                        ".hook xdp\nldxw r2, [r1+12]; and r2, 7; stdw [r10-8], 0\n"
                        "mov r3, r10; add r3, -8; add r3, r2; ldxb r0, [r3]; mov r0, 2; exit");
    const Attachment first(built_programs("xdp"), site.options("xdp"));
    write_policy(site);
    expect_failure(site, "weir attach indexed --dev near --policy p --for 1ms", 2, "harden = false");
    write_policy(site, "harden = false");
    site.output_of("weir attach indexed --dev near --policy p --for 1ms");
}

void guards_need_ethernet() {
    const Site site;
    const Descriptor tunnel(open("/dev/net/tun", O_RDWR | O_CLOEXEC));
    if (!tunnel) skip_test("this kernel has no tun device");
    ifreq request{.ifr_ifrn = {"tunnel"}};
    request.ifr_flags = IFF_TUN;
    expect(ioctl(tunnel.get(), TUNSETIFF, &request) == 0, "a tunnel");
    write_policy(site);
    expect_failure(site, "weir attach $FILTERS/flows.o --dev tunnel --policy p", 2, "no Ethernet header");
}

void the_sandbox_counts_stops() {
    const Site site;
    site.folder().write("unchecked", ".hook xdp\nldxw r1, [r1]\nldxb r0, [r1+60]\nmov r0, 1\nexit");
    Attached guarded(site, fmt::format("{} --dev near --sandbox", (site.folder() / "unchecked").string()));
    site.send("far", udp_frames({60, 61, 62}));
    const nlohmann::json report = guarded.report();
    expect_equal(report["verdicts"].dump() + report["stops"][0]["line"].dump(), R"({"XDP_DROP":2,"XDP_PASS":1}3)");
}

const Suite attach_policy_suite("attach live: policy", [] {
    return Cases{{"secrets reach only their recipients", secrets_reach_only_their_recipients},
                 {"replacing launders nothing", replacing_launders_nothing},
                 {"neighbours cannot be bypassed", neighbours_cannot_be_bypassed},
                 {"a shared hook still hardens", a_shared_hook_still_hardens},
                 {"guards need Ethernet", guards_need_ethernet},
                 {"the sandbox counts stops", the_sandbox_counts_stops}};
});

}  // namespace
}  // namespace weir::test
