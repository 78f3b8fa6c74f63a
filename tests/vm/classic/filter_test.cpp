#include <linux/filter.h>

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "tests/vm/jit/generate.hpp"
#include "vm/classic/listing.hpp"
#include "vm/classic/lower.hpp"
#include "vm/jit/engine.hpp"

namespace weir::test {
namespace {

using classic::ListingForm;

/// "host 128.2.194.80", as libpcap compiles it for a snap length of 68, with `line_10` in place of one of its loads.
std::string host_filter(std::string_view line_10 = "ld [38]") {
    return fmt::format(
        "(000) ldh [12]\n(001) jeq #0x800 jt 2 jf 6\n"
        "(002) ld [26]\n(003) jeq #0x8002c250 jt 12 jf 4\n(004) ld [30]\n(005) jeq #0x8002c250 jt 12 jf 13\n"
        "(006) jeq #0x806 jt 8 jf 7\n(007) jeq #0x8035 jt 8 jf 13\n"
        "(008) ld [28]\n(009) jeq #0x8002c250 jt 12 jf 10\n(010) {}\n(011) jeq #0x8002c250 jt 12 jf 13\n"
        "(012) ret #68\n(013) ret #0\n",
        line_10);
}

std::variant<Program, Refusal> lowered(std::string_view listing, const classic::Lowering& lowering = {}) {
    return classic::lower(classic::parse_listing(listing, "listing"), lowering);
}

/// Every engine must give `expected`, for a packet alone and in a batch.
void expect_verdict(const std::variant<Program, Refusal>& program, const Packet& packet, uint32_t expected,
                    Place place = Place::current()) {
    for (const EngineKind kind : engine_kinds) {
        if (!cpu_supports(kind)) continue;
        const Engine engine(accepted(std::get<Program>(program)), kind);
        expect_equal(engine.run(packet), expected, name_of(kind), place);
        if (packet.metadata.protocol != 0) continue;
        const std::vector data(16, packet.data);
        const std::vector captured(16, packet.captured), length(16, packet.length);
        uint32_t verdicts[16];
        engine.run({data.data(), captured.data(), length.data(), 16}, verdicts);
        expect_equal(verdicts[15], expected, name_of(kind), place);
    }
}

void expect_host_verdict(const std::string& listing, uint16_t type, size_t address_at, uint32_t expected) {
    std::vector<uint8_t> frame(42);
    store(&frame[12], swap_bytes(type));
    store(&frame[address_at], swap_bytes(0x8002c250U));
    expect_verdict(lowered(listing), {frame.data(), 42, 60}, expected);
}

void the_host_filter_works() {
    for (const size_t at : {26, 30}) expect_host_verdict(host_filter(), 0x0800, at, 68);
    for (const size_t at : {28, 38}) expect_host_verdict(host_filter(), 0x0806, at, 68);
    expect_host_verdict(host_filter(), 0x8035, 38, 68);
    expect_host_verdict(host_filter(), 0x0800, 38, 0);
    expect_host_verdict(host_filter(), 0x86dd, 26, 0);
}

void a_far_load_rejects_the_packet() {
    expect_host_verdict(host_filter("ld [1048576]"), 0x0806, 38, 0);
    expect_host_verdict(host_filter("ld [1048576]"), 0x0806, 28, 68);
}

struct Row {
    std::string name;  ///< The listing.
    const char* message;
    uint32_t line = 1;
};

const std::vector<Row>& refused_rows() {
    static const std::vector<Row> all = {
        {host_filter("ld [-50]"), "offset -50, before the start of the packet", 11},
        {"(010) ld [-50]", "before the start of the packet"},
        {"(000) ldh [12]\n(001) jeq #0x800 jt 1 jf 1", "jumps to itself", 2},
        {"(000) ldh [12]\n(001) ja 0\n(002) ret", "jumps backwards", 2},
        {"(000) ja 2\n(001) ret", "outside the filter"},
        {"(000) ld #1", "runs past its end"},
        {"(000) div #0\n(001) ret", "divides by zero"},
        {"(000) lsh #32\n(001) ret", "by 32"},
        {"(000) st M[16]\n(001) ret", "no M[16]"},
        {"(000) jeq #0 jt 1 jf 2\n(001) st M[3]\n(002) ld M[3]\n(003) ret", "M[3], which may not have been written", 3},
        {"(000) ld [-1048576]\n(001) ret", "Linux counts from a header"},
        {"(000) ld [random]\n(001) ret", "does not model"},
        {"1\n255 0 0 0", "no classic opcode 0xff", 2},
        {"0", "no instructions", 0},
    };
    return all;
}

const std::vector<Row>& mistaken_rows() {
    static const std::vector<Row> all = {
        {"(000) ld #1\n(002) ret", "listing:2: this is numbered 2, but 1 comes next"},
        {"(000) lod [1]", "no classic instruction 'lod'"},
        {"(000) ldh 12", "expected [N] or [x + N], but found '12'"},
        {"(000) jeq #1 jt 1", "expected 'jf'"},
        {"(000) ld [4294967296]", "does not fit in 32 bits"},
        {"2\n6 0 0 0", "promises 2 instructions, but there are 1"},
        {"1\n6 0 0", "listing:2: expected a number"},
        {"1\n21 256 0 0", "does not fit in 8 bits"},
        {"1\n21 -1 0 0", "may be negative"},
    };
    return all;
}

void is_refused(const Row& row) {
    const Refusal refusal = std::get<Refusal>(lowered(row.name));
    expect_contains(refusal.cause, row.message);
    expect_equal(refusal.origin.line, row.line, "the line");
}

std::string reprinted(std::string_view listing, ListingForm form) {
    return classic::print_listing(classic::parse_listing(listing, "listing"), form);
}

void listings_round_trip() {
    Random random(10);
    for (int i = 0; i < 300; ++i) {
        const classic::Filter filter = random_filter(random);
        for (const ListingForm form : {ListingForm::mnemonics, ListingForm::c_array, ListingForm::decimal}) {
            const std::string listing = classic::print_listing(filter, form);
            expect(classic::is_listing(listing), "a listing to be recognised");
            expect_equal(reprinted(listing, form), listing);
        }
    }
}

void listings_are_read_as_people_save_them() {
    for (const char* listing : {"\xef\xbb\xbf# tagged?\r\n\r\n (0) LDB\xc2\xa0[ vlanp ] ; yes\r\n(1)\tret A\r\n\r\n",
                                "(000) ldb [-4048]\r(001) ret", "2,48 0 0 4294963248,22 0 0 0,",
                                "{ 0x30, 0, 0, 0xFFFFF030 }, // tagged?\n{ 0x16, 0, 0, 0 }"})
        expect_equal(reprinted(listing, ListingForm::decimal), "2\n48 0 0 4294963248\n22 0 0 0\n");
}

void metadata_and_hidden_headers() {
    const uint8_t bytes[] = {1, 2, 3, 4};
    const Packet packet{bytes, 4, 100, {.protocol = swap_bytes(uint16_t{0x86dd})}};
    expect_verdict(lowered("(0) ldh [proto]\n(1) ret"), packet, 0x86dd);
    expect_verdict(lowered("(0) ldh [proto]\n(1) ret #1", {classic::Dialect::libpcap, false}), packet, 0);
    expect_verdict(lowered("(0) ldh [18]\n(1) ret", {.hidden_header = 16}), packet, 0x0304);
    expect_verdict(lowered("(0) ld #pktlen\n(1) ret", {.hidden_header = 16}), packet, 116);
    expect_contains(std::get<Refusal>(lowered("(0) ldh [14]\n(1) ret", {.hidden_header = 16})).cause, "link header");
}

void libpcaps_loops_are_counted() {
    const auto count_to = [](int rounds) {
        return lowered(fmt::format("(0) jeq #{} jt 3 jf 1\n(1) add #1\n(2) ja 0\n(3) ret", rounds),
                       {classic::Dialect::libpcap});
    };
    expect_verdict(count_to(classic::max_backward_jumps), {}, classic::max_backward_jumps);
    expect_verdict(count_to(classic::max_backward_jumps + 1), {}, 0);
}

void far_jumps_work() {
    classic::Filter filter{{BPF_LD | BPF_LEN}, {BPF_JMP | BPF_JEQ, 0, 1, 5}, {BPF_JMP | BPF_JA, 0, 0, 40'000}};
    filter.insert(filter.end(), 40'000, {BPF_ALU | BPF_ADD, 0, 0, 1});
    filter.push_back({BPF_RET | BPF_A});
    expect_verdict(classic::lower(filter), {.length = 5}, 5);
    expect_verdict(classic::lower(filter), {.length = 6}, 40'006);
}

const Suite refusals("vm/classic/refuses", [] { return rows(refused_rows(), is_refused); });
const Suite mistakes("vm/classic/mistakes", [] {
    return rows(mistaken_rows(), [](const Row& row) { expect_error([&] { lowered(row.name); }, row.message); });
});
const Suite whole("vm/classic", [] {
    return Cases{{"the host filter works", the_host_filter_works},
                 {"a far load rejects the packet", a_far_load_rejects_the_packet},
                 {"listings round-trip", listings_round_trip},
                 {"listings are read as people save them", listings_are_read_as_people_save_them},
                 {"metadata and hidden headers", metadata_and_hidden_headers},
                 {"libpcap's loops are counted", libpcaps_loops_are_counted},
                 {"far jumps work", far_jumps_work}};
});

}  // namespace
}  // namespace weir::test
