#include "user/cli/dump_hook.hpp"

#include <pcap/dlt.h>

#include "user/attach/hook_capture.hpp"
#include "user/capture/interface_list.hpp"
#include "user/cli/dump.hpp"
#include "user/cli/pins.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

/// Prints packets as usual, with the verdict at the end of each one's first line.
class VerdictWriter final : public Sink {
public:
    VerdictWriter(HookCapture& capture, const Link& link, const PrintOptions& options)
        : capture_(capture), printer_(link, options) {}

    void take(std::span<const Record> records) override {
        constexpr size_t most_held = 64 << 10;
        for (const Record& record : records) {
            printer_.print(record, ++printed_);
            const std::string_view lines = printer_.text();
            const size_t end = std::min(lines.find('\n'), lines.size());
            text_ += fmt::format("{} [{}]{}", lines.substr(0, end), capture_.verdict(), lines.substr(end));
            printer_.clear_text();
        }
        if (text_.size() >= most_held) flush();
    }
    void flush() override {
        print(text_);
        text_.clear();
    }
    void close() override { flush(); }

private:
    HookCapture& capture_;
    Printer printer_;
    std::string text_;
    uint64_t printed_ = 0;
};

void check_hook_flags(const DumpOptions& options, const std::string& interface) {
    if (interface == "any") throw Error("-i any", "a hook belongs to one interface", "name it");
    if (options.interface.link_type.value_or(DLT_EN10MB) != DLT_EN10MB) throw Error("-y", "a hook shows only Ethernet");
    if (options.user) throw Error("-Z", "leaving the hook afterwards needs privilege", "leave it out");
}

}  // namespace

void dump_at_hook(const DumpOptions& options) {
    InterfaceOptions wanted = options.interface;
    wanted.name = interface_name(wanted.name);
    check_hook_flags(options, wanted.name);
    Stop stop;
    const StopOnSignals signals(stop);
    HookCapture capture(hook_place_named(*options.hook), wanted, expression_of(options), pins_folder());

    DumpOptions without_text = options;
    without_text.count = true;
    const PcapHandle source = open_dead_handle(DLT_EN10MB, capture.snap_length());
    Delivery delivery = open_delivery(without_text, *source, capture.snap_length());
    if (options.prints()) delivery.add(std::make_unique<VerdictWriter>(capture, link_of(*source), options.print));
    note("listening on {}, hook {}, link-type {}, snapshot length {} bytes", printable(wanted.name), *options.hook,
         describe_link_type(DLT_EN10MB), capture.snap_length());
    run(
        options, delivery, stop, [&] { capture.capture(delivery, stop); },
        [&] { report_statistics(delivery.delivered(), capture.statistics(), capture.too_deep()); });
}

}  // namespace weir::cli
