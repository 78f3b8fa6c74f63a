// Where `weir dump` sends its packets.

#include "user/capture/interface_list.hpp"
#include "user/capture/rotation.hpp"
#include "user/capture/text_writer.hpp"
#include "user/cli/dump.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

std::unique_ptr<Sink> open_capture_output(const DumpOptions& options, const CaptureContents& contents,
                                          const Protected& inputs) {
    const auto open = [contents, format = format_for(*options.output, contents),
                       precision = options.precision.value_or(contents.precision)](Output output) {
        return open_writer(format, std::move(output), contents, precision);
    };
    if (!options.rotation.rotates()) return open(Output(*options.output, inputs));
    return std::make_unique<Rotation>(FileSeries(*options.output, options.rotation, inputs, open, warn),
                                      options.rotation, StopOnSignals::request);
}

}  // namespace

Delivery open_delivery(const DumpOptions& options, const CaptureContents& contents, const Protected& inputs) {
    if (options.user) become_user(*options.user);
    Delivery delivery(options.limit);
    if (options.output) delivery.add(open_capture_output(options, contents, inputs));
    if (options.prints()) delivery.add(std::make_unique<TextWriter>(Output("-"), contents.first_link(), options.print));
    return delivery;
}

Delivery open_delivery(const DumpOptions& options, pcap& source, uint32_t snap_length) {
    const std::string& typed = options.interface.name;
    Delivery delivery = open_delivery(
        options, CaptureContents::of(source, snap_length, options.output ? interface_name(typed) : typed), {});
    delivery.flush();  // The file is valid, or its disk is known to be full, before the capture starts.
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
