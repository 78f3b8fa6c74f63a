// Whatever a packet holds, its line is plain ASCII. An input is a `PrinterSetting`, and then a packet.
#include "user/capture/print/printer.hpp"

#include <pcap/dlt.h>

#include <algorithm>

#include "tools/fuzz/target.hpp"
#include "tools/traffic/traffic.hpp"
#include "vm/runtime/frame.hpp"

namespace weir::fuzz {
namespace {

struct PrinterSetting {
    uint8_t link;
    uint8_t time : 3, verbose : 2, quiet : 1, link_header : 1, swapped : 1;
    uint8_t dump;
    uint8_t bytes_cut_off;
};

constexpr int printed_links[] = {DLT_EN10MB, DLT_RAW, DLT_LINUX_SLL, DLT_LINUX_SLL2, DLT_NULL, DLT_LOOP, DLT_PPP};

bool run_printer(Bytes input) {
    if (input.size() < sizeof(PrinterSetting)) return false;
    const auto setting = load<PrinterSetting>(input.data());
    const Bytes packet = input.subspan(sizeof setting);
    PrintOptions options{.time = setting.time % 6,
                         .verbose = setting.verbose,
                         .quiet = setting.quiet != 0,
                         .link_header = setting.link_header != 0};
    if (int* const dumps[] = {&options.hex, &options.hex_and_ascii, &options.ascii}; setting.dump < 6)
        *dumps[setting.dump / 2] = 1 + setting.dump % 2;
    Link link;
    link.type = printed_links[setting.link % std::size(printed_links)];
    link.swapped = setting.swapped;
    Printer printer(link, options);
    // The second time, sequence numbers and times are relative.
    for (const uint32_t number : {1, 2})
        printer.print({number, 0, static_cast<uint32_t>(packet.size() + setting.bytes_cut_off), packet}, number);
    const auto is_plain = [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; };
    require(std::ranges::all_of(printer.text(), is_plain) && printer.text().ends_with('\n'), "the lines are not plain");
    return true;
}

Octets generate_printed(Random& random) {
    // Most traffic is TCP, so the rest gets more chances.
    static const std::vector<Octets> frames = [] {
        traffic::Generator generator({.flows = 500, .hosts = 50, .snap_length = 300});
        std::vector<Octets> kept;
        for (unsigned seen = 0; kept.size() < 1000; ++seen) {
            const Bytes bytes = generator.next().bytes;
            const bool is_tcp = bytes[bytes[ether::type_offset] == 0x08 ? 23 : 20] == 6;
            if (!is_tcp || seen % 8 == 0) kept.emplace_back(bytes.begin(), bytes.end());
        }
        return kept;
    }();
    const uint8_t link = random.percent(80) ? random.below(2) : random.next();
    const Bytes packet = Bytes(random.pick(frames)).subspan(link == 1 ? ether::header_size : 0);
    Octets input(packet.begin(), packet.end());
    input.insert(input.begin(),
                 {link, uint8_t(random.next()), uint8_t(random.below(30)), one_of<uint8_t>(random, {0, 0, 200})});
    return input;
}

const Target printer_target("printer", run_printer, {generate_printed, 1024});

}  // namespace
}  // namespace weir::fuzz
