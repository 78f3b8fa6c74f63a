#include <fmt/core.h>

#include <set>

#include "user/capture/capture_file.hpp"
#include "user/capture/protected.hpp"
#include "user/cli/arguments.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/dump.hpp"
#include "user/cli/run_options.hpp"
#include "user/cli/run_progress.hpp"
#include "user/run/prepare.hpp"
#include "user/run/saved_report.hpp"
#include "user/run/table.hpp"

namespace weir::cli {
namespace {

using Print = void (*)(std::string_view);

void to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

/// Standard output holds only one thing: a file that is sent there, or else JSON, or else all the text.
struct Streams {
    explicit Streams(const RunArguments& arguments)
        : report(arguments.output == "-" || arguments.coverage == "-" ? to_stderr : print),
          text(arguments.json ? to_stderr : report) {}

    Print report;
    Print text;
};

void check_link(const ProgramFile& file, const Input& input, Link link) {
    if (!Frames::rebuilds(link.type, input.name())) return;
    // A listing was compiled for one link type, and does not say which.
    if (file.filter)
        throw Error(input.name(), "it is not Ethernet, so a classic listing's offsets could mean either link",
                    "give the expression to weir dump");
    note("weir: the link type is {}, so each packet gets an Ethernet header with addresses of zero",
         describe_link_type(link.type));
}

RunPlan plan_with_listeners(const RunArguments& arguments, Progress& progress) {
    RunPlan plan = arguments.plan;
    plan.on_trace = [&progress, show = Streams(arguments).text](std::string_view text) {
        progress.erase();
        show(text);
    };
    if (!arguments.json) plan.on_output = plan.on_trace;
    if (isatty(STDERR_FILENO)) plan.on_progress = std::bind_front(&Progress::show, &progress);
    return plan;
}

/// The packets before a failure count as much as any, so it is returned, to be thrown once they are reported.
std::exception_ptr scan(CaptureFile& capture, Delivery& delivery, Stop& stop) {
    const StopOnSignals signals(stop);
    std::exception_ptr failure;
    try {
        capture.scan(delivery);
    } catch (const Error&) {
        failure = std::current_exception();
    }
    delivery.close();
    return failure;
}

void print_report(const RunArguments& arguments, const Report& report) {
    Streams(arguments).report(arguments.json ? as_json(report) : as_text(report, arguments.max_rows));
    if (report.tally.refused() > 0)
        note(
            "weir: the kernel did not run {}, from packet {} on: test-run takes none that is cut short inside its "
            "Ethernet or IP header, or that is longer than a page holds",
            counted(report.tally.refused(), "packet", "packets"), report.tally.first_refused());
}

void check_expectation(const SavedReport& expectation, const Secrecy& secrecy, const Audience& audience) {
    if (expectation.is_empty()) throw Error(expectation.name(), "expects nothing", "give it verdicts or maps");
    for (const auto& [map, remedy] : withheld_from(audience, secrecy))
        if (expectation.mentions(map)) throw Error(expectation.name(), fmt::format("map {} is withheld", map), remedy);
}

int check(const SavedReport& expectation, const Report& report, size_t max_lines) {
    const std::vector<std::string> lines = expectation.differences(report);
    if (lines.empty()) return exit_done;
    note("weir: {}: {}", printable(expectation.name()), counted(lines.size(), "difference", "differences"));
    for (const std::string& line : std::span(lines).first(std::min(lines.size(), max_lines))) note("  {}", line);
    if (lines.size() > max_lines) note("  and {} more; --rows all shows them", lines.size() - max_lines);
    return exit_refused;
}

Protected inputs_of(const RunArguments& arguments, const Input& capture, const Input& program) {
    Protected inputs;
    inputs.add(capture);
    inputs.add(program);
    for (const std::string& path : arguments.program.map_files) protect_file(path, inputs);
    for (const std::string& stage : arguments.program.object.then) protect_file(stage, inputs);
    for (const auto& path : {arguments.program.policy.path, arguments.expectation})
        if (path) protect_file(*path, inputs);
    return inputs;
}

Report run_over_capture(const RunArguments& arguments, const ProgramFile& file, const Input& program_input,
                        Clearance clearance, std::shared_ptr<MapStore> maps) {
    VerdictSet written(*clearance.programs.front().program().hook, arguments.written_verdicts);
    Stop stop;
    Input input(arguments.capture);
    Protected(input).check(STDOUT_FILENO, "standard output");
    CaptureFile capture(input, stop);
    // No packet is filtered out, but each link is checked as it turns up.
    capture.contents().owner->filter_with([&, seen = std::set<int>()](const PacketOrigin& origin) mutable {
        if (seen.insert(origin.link.type).second) check_link(file, input, origin.link);
        return nullptr;
    });
    const Link link = capture.contents().first_link();
    Progress progress(input.size());
    auto owned_run = std::make_unique<Run>(file, std::move(clearance), std::move(maps), Frames(link),
                                           plan_with_listeners(arguments, progress));
    Run& run = *owned_run;
    Delivery delivery;
    delivery.add(std::move(owned_run));

    // Last, so that no mistake on the command line costs the files that these name.
    const Protected inputs = inputs_of(arguments, input, program_input);
    std::optional<Output> lcov;
    if (arguments.coverage) lcov = Output(*arguments.coverage, inputs);
    if (arguments.output) run.write_to(std::move(written), Output(*arguments.output, inputs), link.precision);

    const std::exception_ptr failure = scan(capture, delivery, stop);
    progress.erase();
    Report report = run.finish();
    report.interrupted = stop.requested() || failure;
    print_report(arguments, report);
    if (lcov) {
        lcov->write(run.coverage()->as_lcov());
        lcov->close();
        Streams(arguments).text('\n' + run.coverage()->summary());
    }
    if (failure) std::rethrow_exception(failure);
    if (arguments.plan.traced_packet > report.tally.packets() && !report.interrupted)
        throw Error(fmt::format("--trace {}", arguments.plan.traced_packet),
                    "the capture has only " + counted(report.tally.packets(), "packet", "packets"));
    return report;
}

}  // namespace

int run_command(int argc, char** argv) {
    const std::optional<RunArguments> arguments = parse_run_arguments(argc, argv);
    if (!arguments) return exit_done;
    reserve_standard_streams();
    ignore_routine_signals();

    Input input(arguments->program.file);
    ProgramFile file = read_program_file(input, arguments->program.object);
    auto outcome = prepare(file, arguments->program.preparation());
    if (const auto* refusal = std::get_if<std::string>(&outcome)) {
        to_stderr(*refusal);
        return exit_refused;
    }
    auto& [entries, clearance, maps] = std::get<Prepared>(outcome);
    std::optional<SavedReport> expectation;
    if (arguments->expectation) expectation.emplace(*arguments->expectation, file.object);
    if (expectation) check_expectation(*expectation, clearance.oversight.secrecy, arguments->plan.audience);

    const Report report = run_over_capture(*arguments, file, input, std::move(clearance), maps);
    return expectation ? check(*expectation, report, arguments->max_rows) : exit_done;
}

}  // namespace weir::cli
