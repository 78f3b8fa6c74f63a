#include "user/cli/run_options.hpp"

#include "user/cli/shared_options.hpp"

namespace weir::cli {
namespace {

constexpr const char* run_footer =
    R"(Exits with 0 when done, 1 if the program is refused or --expect is not met, and 2 if it cannot proceed.

Examples:
  weir run flows.o -r in.pcap
  weir run blocklist.o -r in.pcap --maps rules.json -w dropped.pcap --verdict drop
  weir run flows.o -r in.pcap --json >good.json; weir run flows.o -r in.pcap --expect good.json)";

void add_machine_options(CLI::App& app, RunArguments& arguments, std::string& engine) {
    RunPlan& plan = arguments.plan;
    add_parsed_option(app, "--hook", "HOOK", "xdp, tc, socket or cgroup, if the file does not say",
                      [&](const std::string& name) { arguments.program.object.hook = hook_from(name); });
    add_word_option(app, "--engine", "ENGINE", engine, "jit (the default), interpreter or kernel");
    add_word_option(app, "--helper", "NAME=RESULT[:HEX]", plan.helper_results,
                    "answer for a helper that needs a network stack");
    add_parsed_option(app, "--seed", "N", "for bpf_get_prandom_u32",
                      [&](const std::string& seed) { plan.seed = number_from(seed, "--seed", 0); });
}

void add_result_options(CLI::App& app, RunArguments& arguments) {
    RunPlan& plan = arguments.plan;
    auto* output = add_word_option(app, "-w", "OUT", arguments.output, "write the packets as the program left them");
    add_word_option(app, "--verdict", "NAME", arguments.written_verdicts, "write only the packets with these verdicts")
        ->delimiter(',')
        ->needs(output);
    add_audience_options(app, plan.audience);
    add_event_option(app, plan.event_types);
    add_word_option(app, "--expect", "JSON", arguments.expectation, "fail unless the results are those in this file");
    add_parsed_option(app, "--trace", "N", "show the path of packet N, counting from 1",
                      [&](const std::string& packet) { plan.traced_packet = number_from(packet, "--trace", 1); });
    add_word_option(app, "--coverage", "LCOV", arguments.coverage, "write line coverage, and list the hottest lines");
    add_rows_option(app, arguments.max_rows);
    app.add_flag("--json", arguments.json, "report as JSON");
}

void check_combination(const RunArguments& arguments, const CLI::App& app) {
    for (const char* option : {"--trace", "--coverage", "--helper", "--seed"})
        if (!arguments.plan.engine && app.count(option) > 0)
            throw Error(option, "the kernel cannot do that", "use --engine jit or --engine interpreter");
    check_one_reader(arguments.program.readers_of_stdin() + (arguments.capture == "-") +
                     (arguments.expectation == "-"));
    if (arguments.coverage && arguments.coverage == arguments.output)
        throw Error(*arguments.output, "both -w and --coverage name it");
}

}  // namespace

std::optional<RunArguments> parse_run_arguments(int argc, char** argv) {
    RunArguments arguments;
    RunPlan& plan = arguments.plan;
    std::string engine = "jit";
    CLI::App app("Verifies a program, runs it over a capture, and reports its verdicts and maps.", "weir run");
    add_word_option(app, "-r", "CAPTURE", arguments.capture,
                    "the capture to read, compressed or not; - is standard input")
        ->required();
    add_program_options(app, arguments.program)->required();
    add_machine_options(app, arguments, engine);
    add_result_options(app, arguments);
    app.footer(run_footer);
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
