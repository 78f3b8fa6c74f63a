#include <fmt/format.h>
#include <pcap/dlt.h>

#include <algorithm>

#include "user/capture/capture_set.hpp"
#include "user/cli/dump.hpp"
#include "user/cli/dump_filters.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"

namespace weir::cli {
namespace {

constexpr size_t max_name_list_size = 64 << 20;

/// A line that is a file's name is taken as it is. Any other loses the spaces around it, and may be a comment.
void add_listed_names(const std::string& list, std::vector<std::string>& names) {
    Input input(list);
    const std::string text = input.read_all(max_name_list_size);
    if (text.find('\0') != text.npos) throw Error(input.name(), "is not a list of names", "-r reads a capture");
    const size_t before = names.size();
    for (std::string_view rest = text; !rest.empty();) {
        const std::string line(take_line(rest));
        if (access(line.c_str(), F_OK) == 0)
            names.push_back(line);
        else if (const std::string_view name = line_of(line, 1); !name.empty() && !name.starts_with('#'))
            names.emplace_back(name);
    }
    if (names.size() == before) throw Error(input.name(), "names no file", "give -V a list with one name on each line");
}

std::vector<std::string> input_names(const DumpOptions& options) {
    std::vector<std::string> names = options.inputs;
    for (const std::string& list : options.input_lists) add_listed_names(list, names);
    if (std::ranges::count(names, "-") + std::ranges::count(options.input_lists, "-") > 1)
        throw Error("standard input", "is named twice, and can be read only once");
    return names;
}

void announce_file(const std::string& path, const CaptureContents& contents) {
    const std::vector<int> types = contents.link_types();
    std::vector<std::string> descriptions(types.size());
    std::ranges::transform(types, descriptions.begin(), describe_link_type);
    note("reading from file {}, link-type {}, snapshot length {}", printable(path), fmt::join(descriptions, " and "),
         std::ranges::max(contents.origins, {}, &PacketOrigin::snap_length)->snap_length);
    if (std::ranges::count(types, DLT_LINUX_SLL2) > 0) note("Warning: interface names might be incorrect");
}

class Explainer final : public Sink {
public:
    Explainer(const DumpOptions& options, const Link& link, LinkFilters& filters)
        : number_(*options.explained), printer_(link, options.print), filters_(filters) {}

    void take(std::span<const Record> records) override {
        if (records.empty() || records.back().number != number_) return;
        const Record& record = records.back();
        printer_.print(record, number_);
        print(fmt::format("{}{}", printer_.text(), filters_.filter_for(*record.origin).explain(record)));
    }
    void flush() override {}
    void close() override {}

private:
    uint64_t number_;
    Printer printer_;
    LinkFilters& filters_;
};

void explain(const DumpOptions& options, CaptureSet& captures, LinkFilters& filters) {
    Delivery delivery(*options.explained);
    delivery.add(std::make_unique<Explainer>(options, captures.contents().first_link(), filters));
    captures.scan(delivery, warn);
    if (!delivery.is_full())
        throw Error(fmt::format("--explain {}", *options.explained),
                    "the input has only " + packets(delivery.delivered()));
}

}  // namespace

void dump_file(const DumpOptions& options) {
    Stop stop;
    CaptureSet captures(input_names(options), stop, announce_file);
    captures.files().check(STDOUT_FILENO, "standard output");
    const CaptureContents& contents = captures.contents();
    if (options.listing) return print_code(options, *contents.origins.front()->open_handle());

    const Expression expression = expression_of(options);
    LinkFilters filters(expression, contents);
    if (options.explained) return explain(options, captures, filters);
    contents.owner->filter_with([&](const PacketOrigin& origin) { return &filters.filter_for(origin); });

    Delivery delivery = open_delivery(options, contents, captures.files());
    const StopOnSignals signals(stop);
    const auto report = [&] {
        filters.report();
        if (!options.count) return;
        if (options.output == "-") return note("{}", packets(delivery.delivered()));
        print(packets(delivery.delivered()) + '\n');
    };
    run(options, delivery, stop, [&] { captures.scan(delivery, warn); }, report);
}

}  // namespace weir::cli
