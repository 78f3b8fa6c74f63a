#include <fmt/core.h>
#include <pcap/dlt.h>

#include "user/capture/capture_file.hpp"
#include "user/capture/interface_list.hpp"
#include "user/capture/pcap_writer.hpp"
#include "user/capture/text_writer.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/dump_options.hpp"
#include "user/cli/dump_process.hpp"
#include "user/filter/expression_file.hpp"
#include "user/filter/literal.hpp"
#include "user/hook/live_capture.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

void print(std::string_view text) { Output("-").write(text); }

/// Unlike fmt::print it does not throw, as a closed stderr is no reason to lose packets.
template <class... Arguments>
void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::fputs((fmt::format(format, std::forward<Arguments>(arguments)...) + '\n').c_str(), stderr);
}

std::string packets(uint64_t count) { return fmt::format("{} packet{}", count, count == 1 ? "" : "s"); }

void print_interfaces() {
    for (int number = 0; const InterfaceEntry& entry : list_interfaces())
        print(fmt::format("{}.{}{}{}\n", ++number, printable(entry.name),
                          entry.description.empty() ? "" : " (" + entry.description + ")",
                          entry.state.empty() ? "" : " [" + entry.state + "]"));
}

void print_code(const DumpOptions& options, pcap& source) {
    print(classic::print_listing(compile_literal(options.expression, source, options.optimise), *options.listing));
}

void print_code_without_source(const DumpOptions& options) {
    const InterfaceOptions& link = options.interface;
    if (!link.link_type) note("Warning: assuming Ethernet");
    print_code(options, *open_dead_handle(link.link_type.value_or(DLT_EN10MB), link.snap_length));
}

/// The last step before packets flow, so that no mistake on the command line costs the file that -w names.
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

/// The packets before a failure count as much as any, so they are written out and reported before it is.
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

void dump_file(const DumpOptions& options) {
    Stop stop;
    Input input(*options.input);
    input.protect_from(STDOUT_FILENO, "standard output");
    CaptureFile file(input, stop);
    const int link_type = link_of(file.handle()).type;
    const uint32_t snap_length = snap_length_of(file.handle());
    note("reading from file {}, link-type {}, snapshot length {}", printable(*options.input),
         describe_link_type(link_type), snap_length);
    if (link_type == DLT_LINUX_SLL2) note("Warning: interface names might be incorrect");
    if (options.listing) return print_code(options, file.handle());

    const Engine filter(verify_filter(compile_literal(options.expression, file.handle(), options.optimise)),
                        options.engine);
    Delivery delivery = open_delivery(options, file.handle(), snap_length, &input);
    const StopOnSignals signals(stop);
    const auto report = [&] {
        if (!options.count) return;
        if (options.output == "-") return note("{}", packets(delivery.delivered()));
        print(packets(delivery.delivered()) + '\n');
    };
    run(options, delivery, stop, [&] { file.scan(filter, delivery); }, report);
}

void announce(const DumpOptions& options, const InterfaceOptions& opened, LiveCapture& capture) {
    const Interface& interface = capture.interface();
    const int link_type = link_of(interface.handle()).type;
    if (!interface.warning().empty()) note("weir: warning: {}", printable(interface.warning()));
    if (!capture.why_in_userland().empty())
        note("weir: warning: filtering in userland, which is slower: {}", capture.why_in_userland());
    if (opened.link_type) note("weir: data link type {}", link_type_name(link_type));
    const bool is_terse = options.print.verbose == 0 && !options.output;
    if (is_terse) note("weir: verbose output suppressed, use -v[v]... for full protocol decode");
    note("{}listening on {}, link-type {}, snapshot length {} bytes", is_terse ? "" : "weir: ", printable(opened.name),
         describe_link_type(link_type), capture.snap_length());
}

void report_statistics(uint64_t captured, const InterfaceStatistics& statistics) {
    note("{} captured", packets(captured));
    note("{} received by filter", packets(statistics.received));
    note("{} dropped by kernel", packets(statistics.dropped_by_kernel));
    if (statistics.dropped_by_interface > 0) note("{} dropped by interface", packets(statistics.dropped_by_interface));
}

void dump_interface(const DumpOptions& options) {
    InterfaceOptions wanted = options.interface;
    wanted.name = interface_name(wanted.name);
    if (wanted.name == "any" && !wanted.link_type) wanted.link_type = DLT_LINUX_SLL2;
    if (options.listing) return print_code(options, Interface(wanted).handle());

    LiveCapture capture(wanted, options.expression, options.optimise, options.engine);
    Interface& interface = capture.interface();
    Delivery delivery = open_delivery(options, interface.handle(), capture.snap_length(), nullptr);
    Stop stop;
    const StopOnSignals signals(stop);
    interface.start();
    announce(options, wanted, capture);  // Scripts start sending when they see this.
    run(
        options, delivery, stop, [&] { interface.capture(delivery, stop); },
        [&] { report_statistics(delivery.delivered(), interface.statistics()); });
}

}  // namespace

int dump_command(int argc, char** argv) {
    DumpOptions options = parse_dump_options(argc, argv);
    if (options.expression_file) options.expression = read_expression_file(*options.expression_file);
    reserve_standard_streams();
    ignore_routine_signals();
    if (options.help)
        print(dump_help());
    else if (options.list_interfaces)
        print_interfaces();
    else if (options.input)
        dump_file(options);
    else if (options.listing && options.interface.name.empty())
        print_code_without_source(options);
    else
        dump_interface(options);
    return 0;
}

}  // namespace weir::cli
