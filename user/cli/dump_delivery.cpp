#include "user/capture/pcap_writer.hpp"
#include "user/capture/text_writer.hpp"
#include "user/cli/dump.hpp"
#include "user/filter/literal.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {

void print(std::string_view text) { Output("-").write(text); }

std::string packets(uint64_t count) { return fmt::format("{} packet{}", count, count == 1 ? "" : "s"); }

Expression expression_of(const DumpOptions& options) {
    return Expression(options.expression, {.literal = options.literal,
                                           .optimise = options.optimise,
                                           .engine = options.engine,
                                           .warn = [](std::string_view text) { note("weir: warning: {}", text); }});
}

void print_code(const DumpOptions& options, pcap& source) {
    print(classic::print_listing(compile_literal(options.expression, source, options.optimise), *options.listing));
}

Delivery open_delivery(const DumpOptions& options, pcap& source, uint32_t snap_length, const Input* input) {
    if (options.user) become_user(*options.user);
    const Link link = link_of(source);
    Delivery delivery(options.limit);
    if (options.output) {
        const FileHeader header = file_header_for(source, snap_length, options.precision.value_or(link.precision));
        delivery.add(std::make_unique<PcapWriter>(Output(*options.output, input), header, link.precision));
    }
    if (options.prints()) delivery.add(std::make_unique<TextWriter>(Output("-"), link, options.print));
    return delivery;
}

void run(const DumpOptions& options, Delivery& delivery, const Stop& stop, const std::function<void()>& produce,
         const std::function<void()>& report) {
    try {
        produce();
    } catch (const Error&) {
        delivery.close();
        report();
        throw;
    }
    delivery.close();
    if (stop.requested() && !options.output) print("\n");  // Ends the line on which the terminal echoed ^C.
    report();
}

}  // namespace weir::cli
