#include "user/cli/dump.hpp"

#include <pcap/dlt.h>

#include "user/api/weir.h"
#include "user/capture/interface_list.hpp"
#include "user/capture/output.hpp"
#include "user/cli/commands.hpp"
#include "user/filter/expression_file.hpp"
#include "user/filter/literal.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

void print_interfaces() {
    for (int number = 0; const InterfaceEntry& entry : list_interfaces())
        print(fmt::format("{}.{}{}{}\n", ++number, printable(entry.name),
                          entry.description.empty() ? "" : " (" + entry.description + ")",
                          entry.state.empty() ? "" : " [" + entry.state + "]"));
}

void print_code_without_source(const DumpOptions& options) {
    const InterfaceOptions& link = options.interface;
    if (!link.link_type) note("Warning: assuming Ethernet");
    print_code(options, *open_dead_handle(link.link_type.value_or(DLT_EN10MB), link.snap_length));
}

}  // namespace

void print(std::string_view text) { Output("-").write(text); }

void warn(std::string_view text) { note("weir: warning: {}", text); }

std::string packets(uint64_t count) { return fmt::format("{} packet{}", count, count == 1 ? "" : "s"); }

void warn_of_depth(uint64_t too_deep) {
    if (too_deep > 0) warn(fmt::format("{} had more tags or headers than weir looks through", packets(too_deep)));
}

Expression expression_of(const DumpOptions& options) {
    return Expression(
        options.expression,
        {.literal = options.literal, .optimise = options.optimise, .engine = options.engine, .warn = warn});
}

void print_code(const DumpOptions& options, pcap& source) {
    print(classic::print_listing(compile_literal(options.expression, source, options.optimise), *options.listing));
}

int dump_command(int argc, char** argv) {
    DumpOptions options = parse_dump_options(argc, argv);
    if (options.expression_file) options.expression = read_expression_file(*options.expression_file);
    reserve_standard_streams();
    ignore_routine_signals();
    if (options.help)
        print(dump_help());
    else if (options.version)
        print("weir " WEIR_VERSION "\n");
    else if (options.list_interfaces)
        print_interfaces();
    else if (options.reads_files())
        dump_file(options);
    else if (options.listing && options.interface.name.empty())
        print_code_without_source(options);
    else
        dump_interface(options);
    return 0;
}

}  // namespace weir::cli
