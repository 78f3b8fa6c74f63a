#include <pcap/dlt.h>

#include "user/capture/interface_list.hpp"
#include "user/cli/dump.hpp"
#include "user/cli/dump_hook.hpp"
#include "user/hook/live_capture.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

void announce(const DumpOptions& options, const InterfaceOptions& opened, LiveCapture& capture) {
    const Interface& interface = capture.interface();
    const int link_type = link_of(interface.handle()).type;
    if (!interface.warning().empty()) warn(printable(interface.warning()));
    if (!capture.why_in_userland().empty())
        warn("filtering in userland, which is slower: " + capture.why_in_userland());
    if (opened.link_type) note("weir: data link type {}", link_type_name(link_type));
    const bool is_terse = options.print.verbose == 0 && !options.output;
    if (is_terse) note("weir: verbose output suppressed, use -v[v]... for full protocol decode");
    note("{}listening on {}, link-type {}, snapshot length {} bytes", is_terse ? "" : "weir: ", printable(opened.name),
         describe_link_type(link_type), capture.snap_length());
}

}  // namespace

void report_statistics(uint64_t captured, const InterfaceStatistics& statistics, uint64_t too_deep) {
    note("{} captured", packets(captured));
    note("{} received by filter", packets(statistics.received));
    note("{} dropped by kernel", packets(statistics.dropped_by_kernel));
    if (statistics.dropped_by_interface > 0) note("{} dropped by interface", packets(statistics.dropped_by_interface));
    warn_of_depth(too_deep);
}

void dump_interface(const DumpOptions& options) {
    if (options.hook && !options.listing) return dump_at_hook(options);
    InterfaceOptions wanted = options.interface;
    wanted.name = interface_name(wanted.name);
    if (wanted.name == "any" && !wanted.link_type) wanted.link_type = DLT_LINUX_SLL2;
    if (options.listing) return print_code(options, Interface(wanted).handle());

    LiveCapture capture(wanted, expression_of(options));
    Interface& interface = capture.interface();
    Delivery delivery = open_delivery(options, interface.handle(), capture.snap_length());
    Stop stop;
    const StopOnSignals signals(stop);
    interface.start();
    announce(options, wanted, capture);  // Scripts start sending when they see this.
    run(
        options, delivery, stop, [&] { interface.capture(delivery, stop); },
        [&] { report_statistics(delivery.delivered(), interface.statistics(), capture.too_deep()); });
}

}  // namespace weir::cli
