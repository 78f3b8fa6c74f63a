// tcpdump's command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "user/capture/file_series.hpp"
#include "user/capture/interface.hpp"
#include "user/capture/print/printer.hpp"
#include "vm/classic/listing.hpp"
#include "vm/jit/engine.hpp"

namespace weir::cli {

struct DumpOptions {
    bool help = false;
    bool version = false;
    bool list_interfaces = false;
    std::optional<classic::ListingForm> listing;

    std::vector<std::string> inputs;
    std::vector<std::string> input_lists;
    InterfaceOptions interface;  ///< Its name is as it was typed, or empty.

    std::optional<std::string> hook;

    std::string expression;
    std::optional<std::string> expression_file;
    std::optional<uint64_t> explained;  ///< A packet's number.
    bool literal = false;
    bool optimise = true;
    EngineKind engine = fastest_engine();

    std::optional<std::string> output;
    RotationPlan rotation;
    std::optional<Precision> precision;
    uint64_t limit = Delivery::no_limit;
    bool count = false;
    bool print_too = false;
    PrintOptions print;
    std::optional<std::string> user;

    bool reads_files() const { return !inputs.empty() || !input_lists.empty(); }
    bool prints() const { return output ? print_too && !count : !count; }
};

DumpOptions parse_dump_options(int argc, char** argv);

std::string dump_help();

}  // namespace weir::cli
