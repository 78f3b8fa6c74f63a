#include <pcap/dlt.h>

#include "user/capture/capture_file.hpp"
#include "user/cli/dump.hpp"
#include "user/filter/literal.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {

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

}  // namespace weir::cli
