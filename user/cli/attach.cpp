#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/attach/program_sets.hpp"
#include "user/attach/session.hpp"
#include "user/cli/arguments.hpp"
#include "user/cli/attach_options.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/dump.hpp"
#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

void check_target(const AttachArguments& arguments) {
    const HookPlace& place = arguments.options.place;
    if ((place.hook == &cgroup_hook) != arguments.is_on_cgroup)
        throw Error(place.target, fmt::format("the {} hook is not there", place.hook->name),
                    arguments.is_on_cgroup ? "give --dev IF" : "give --cgroup PATH");
}

ProgramSet programs_of_expression(const AttachArguments& arguments) {
    check_target(arguments);
    if (arguments.dropped->find_first_not_of(" \t\r\n") == std::string::npos)
        throw Error("--drop", "the expression is empty, which would drop every packet",
                    "to mean that, write: len >= 0");
    const Expression expression(*arguments.dropped, {.literal = arguments.literal, .warn = warn});
    ProgramSet programs = dropping(expression, arguments.options.place);
    programs.source = *arguments.dropped;
    return programs;
}

/// Completes the place from the program. Gives nothing, once it has explained a refusal.
std::optional<ProgramSet> programs_of_file(AttachArguments& arguments) {
    Input input(arguments.program.file);
    ProgramFile file = read_program_file(input, arguments.program.object);
    auto outcome = prepare(file, arguments.program.preparation());
    if (const auto* refusal = std::get_if<std::string>(&outcome)) {
        std::fputs(refusal->c_str(), stderr);
        return std::nullopt;
    }
    auto& prepared = std::get<Prepared>(outcome);
    prepared.clearance.oversight.secrecy.check(arguments.audience);
    const EventTypes checked(*file.object.maps, file.object.types.get(), arguments.event_types);
    arguments.options.place = place_for(*prepared.entries.front(), arguments.options.place);
    check_target(arguments);
    return programs_from(file, std::move(prepared));
}

/// Scripts start sending when they see "attached".
void announce_attachment(const Attachment& attachment, const AttachOptions& options) {
    for (const std::string& map : attachment.renewed_maps())
        note(
            "weir: {} starts afresh, as it may hold secret or untrusted data that the new program would take for "
            "neither",
            printable(map));
    const auto& kept = attachment.kept_maps();
    const std::string replacing = kept.empty()
                                      ? ", in place of the old one and with new maps"
                                      : fmt::format(", in place of the old one and keeping {}", fmt::join(kept, ", "));
    note("{}", printable(fmt::format("attached {} ({}) at {} on {}{}", attachment.lease().name_text(), attachment.id(),
                                     attachment.lease().place().hook_name(), options.place.target,
                                     options.replace ? replacing : "")));
}

int report_on(Attachment& attachment, const AttachArguments& arguments, const Stop& stop) {
    using enum Attachment::State;
    Session session(attachment, arguments.event_types, arguments.audience, arguments.json ? nullptr : print);
    announce_attachment(attachment, arguments.options);
    const Attachment::State ending = session.wait(stop);
    if (ending == replaced) note("weir: another command has replaced it");
    if (ending == removed) note("weir: another command has detached it");
    const Report report = session.finish();
    print(arguments.json ? as_json(report) : as_text(report, arguments.max_rows));
    if (const uint64_t lost = session.lost_events())
        note("weir: there was no room for {}", counted(lost, "event", "events"));
    if (ending == lost_its_hook)
        throw Error(arguments.options.place.target, "it has gone, or another tool has cleared its hook");
    return exit_done;
}

}  // namespace

int attach_command(int argc, char** argv) {
    std::optional<AttachArguments> arguments = parse_attach_arguments(argc, argv);
    if (!arguments) return exit_done;
    reserve_standard_streams();
    ignore_routine_signals();
    const auto programs = arguments->dropped ? programs_of_expression(*arguments) : programs_of_file(*arguments);
    if (!programs) return exit_refused;

    Stop stop;
    const StopOnSignals signals(stop);
    Attachment attachment(*programs, arguments->options);
    if (!attachment.is_detached()) return report_on(attachment, *arguments, stop);
    announce_attachment(attachment, arguments->options);
    if (arguments->json) print(compact({{"id", attachment.id()}, {"name", attachment.lease().name_text()}}) + '\n');
    return exit_done;
}

}  // namespace weir::cli
