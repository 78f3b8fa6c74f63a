#include <pcap/dlt.h>

#include "user/capture/capture_file.hpp"
#include "user/cli/dump.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {

namespace {

class Explainer final : public Sink {
public:
    Explainer(const DumpOptions& options, const Link& link, const FileFilter& filter)
        : number_(*options.explained), printer_(link, options.print), filter_(filter) {}

    void take(std::span<const Record> records) override {
        if (records.empty() || records.back().number != number_) return;
        printer_.print(records.back(), number_);
        print(fmt::format("{}{}", printer_.text(), filter_.explain(records.back())));
    }
    void flush() override {}
    void close() override {}

private:
    uint64_t number_;
    Printer printer_;
    const FileFilter& filter_;
};

void explain(const DumpOptions& options, CaptureFile& file, const FileFilter& filter) {
    Delivery delivery(*options.explained);
    delivery.add(std::make_unique<Explainer>(options, link_of(file.handle()), filter));
    file.scan(delivery);
    if (!delivery.is_full())
        throw Error(fmt::format("--explain {}", *options.explained),
                    "the input has only " + packets(delivery.delivered()));
}

}  // namespace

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

    const Expression expression = expression_of(options);
    const std::unique_ptr<FileFilter> filter = expression.for_file(link_of(file.handle()), snap_length);
    if (options.explained) return explain(options, file, *filter);
    Delivery delivery = open_delivery(options, file.handle(), snap_length, &input);
    const StopOnSignals signals(stop);
    const auto report = [&] {
        if (const uint64_t count = filter->too_deep())
            note("weir: warning: {} had more tags or headers than weir looks through", packets(count));
        if (!options.count) return;
        if (options.output == "-") return note("{}", packets(delivery.delivered()));
        print(packets(delivery.delivered()) + '\n');
    };
    run(options, delivery, stop, [&] { file.scan(*filter, delivery); }, report);
}

}  // namespace weir::cli
