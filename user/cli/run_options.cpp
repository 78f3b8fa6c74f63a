#include "user/cli/run_options.hpp"

#include <charconv>

#include "user/cli/arguments.hpp"

namespace weir::cli {
namespace {

constexpr const char* footer =
    R"(Exits with 0 when done, 1 if the program is refused or --expect is not met, and 2 if it cannot proceed.

Examples:
  weir run flows.o -r in.pcap
  weir run blocklist.o -r in.pcap --maps rules.json -w dropped.pcap --verdict drop
  weir run flows.o -r in.pcap --json >good.json; weir run flows.o -r in.pcap --expect good.json)";

/// CLI11 would take "-1" for the largest unsigned number, and "010" for eight.
uint64_t number_from(uint64_t least, const std::string& text, const std::string& option) {
    uint64_t number = 0;
    const char* const end = text.data() + text.size();
    if (const auto read = std::from_chars(text.data(), end, number);
        read.ec != std::errc() || read.ptr != end || number < least)
        throw Error(option + ' ' + text, "that is not a whole number from " + std::to_string(least) + " up");
    return number;
}

void check_combination(const RunArguments& arguments, const CLI::App& app) {
    for (const char* option : {"--trace", "--coverage", "--helper", "--seed"})
        if (!arguments.plan.engine && app.count(option) > 0)
            throw Error(option, "the kernel cannot do that", "use --engine jit or --engine interpreter");
    check_one_reader((arguments.file == "-") + (arguments.capture == "-") + (arguments.expectation == "-") +
                     std::ranges::count(arguments.map_files, "-") + (arguments.policy.path == "-"));
    if (arguments.coverage && arguments.coverage == arguments.output)
        throw Error(*arguments.output, "both -w and --coverage name it");
}

}  // namespace

std::optional<RunArguments> parse_run_arguments(int argc, char** argv) {
    RunArguments arguments;
    RunPlan& plan = arguments.plan;
    std::string engine = "jit";
    CLI::App app("Verifies a program, runs it over a capture, and reports its verdicts and maps.", "weir run");
    const auto text = [&](const char* name, const char* what, auto& target, const char* help) {
        return app.add_option(name, target, help)->type_name(what)->allow_extra_args(false);
    };
    const auto parsed = [&](const char* name, const char* what, const char* help, const auto& take) {
        return app.add_option_function<std::string>(name, take, help)->type_name(what);
    };

    text("FILE", "", arguments.file, program_file_help)->required();
    text("-r", "CAPTURE", arguments.capture, "the pcap file to read; - is standard input")->required();
    auto* output = text("-w", "OUT", arguments.output, "write the packets as the program left them");
    text("--verdict", "NAME", arguments.written_verdicts, "write only the packets with these verdicts")
        ->delimiter(',')
        ->needs(output);
    text("--program", "NAME", arguments.program, "which program of the file to run");
    parsed("--hook", "HOOK", "xdp, tc, socket or cgroup, if the file does not say",
           [&](const std::string& name) { arguments.object.hook = hook_from(name); });
    text("--engine", "ENGINE", engine, "jit (the default), interpreter or kernel");
    add_policy_options(app, arguments.policy);
    add_audience_options(app, plan.audience);
    text("--set", "NAME=VALUE", arguments.object.settings, "set a global variable");
    add_stage_option(app, arguments.object.then);
    text("--maps", "JSON", arguments.map_files, "fill maps first, from a file such as --json writes");
    text("--helper", "NAME=RESULT[:HEX]", plan.helper_results, "answer for a helper that needs a network stack");
    parsed("--seed", "N", "for bpf_get_prandom_u32",
           [&](const std::string& seed) { plan.seed = number_from(0, seed, "--seed"); });
    text("--event", "MAP=TYPE", plan.event_types, "the C type of a ring buffer's or a perf array's events");
    text("--expect", "JSON", arguments.expectation, "fail unless the results are those in this file");
    parsed("--trace", "N", "show the path of packet N, counting from 1",
           [&](const std::string& packet) { plan.traced_packet = number_from(1, packet, "--trace"); });
    text("--coverage", "LCOV", arguments.coverage, "write line coverage, and list the hottest lines");
    parsed("--rows", "N|all", "how many entries of each map to show (20)", [&](const std::string& rows) {
        arguments.max_rows = rows == "all" ? SIZE_MAX : number_from(1, rows, "--rows");
    });
    app.add_flag("--json", arguments.json, "report as JSON");
    app.footer(footer);
    if (!parse_arguments(app, argc, argv)) return std::nullopt;

    plan.engine = engine_named(engine);
    if (!plan.engine && engine != "kernel")
        throw Error("--engine " + engine, "there is no such engine", "choose jit, interpreter or kernel");
    plan.measures_coverage = arguments.coverage.has_value();
    plan.keeps_output = arguments.json || arguments.expectation;
    check_combination(arguments, app);
    return arguments;
}

}  // namespace weir::cli
