#include "user/cli/attach_options.hpp"

#include "user/cli/pins.hpp"
#include "user/cli/shared_options.hpp"

namespace weir::cli {
namespace {

constexpr const char* attach_footer =
    R"(It runs until SIGINT or SIGTERM and then reports as weir run does. However it ends, the program goes with it.
Exits with 0 when done, 1 if the program is refused, and 2 if it cannot proceed.

Examples:
  weir attach flows.o --dev eth0 --for 30s
  weir attach --dev eth0 --drop 'udp port 123' --detach
  weir attach blocklist.o --dev eth0 --replace)";

void add_source_options(CLI::App& app, AttachArguments& arguments) {
    CLI::Option* const file = add_program_options(app, arguments.program);
    add_event_option(app, arguments.event_types);
    add_audience_options(app, arguments.audience);
    auto* drop = app.add_option("--drop", arguments.dropped, "instead of a file: drop what this filter selects");
    drop->type_name("EXPRESSION")->excludes(file);
    drop->excludes("--program", "--set", "--then", "--maps", "--event", "--policy", "--sandbox");
    app.add_flag("--literal", arguments.literal, "give the filter libpcap's meaning")->needs(drop);
}

void add_term_options(CLI::App& app, AttachOptions& options) {
    app.add_option("--name", options.name, "what to call it, if not by its program's name")->type_name("NAME");
    add_parsed_option(app, "--priority", "N", "from 0 to 100; at a shared hook the lowest runs first (50)",
                      [&](const std::string& text) { options.priority = number_from(text, "--priority", 0, 100); });
    add_parsed_option(app, "--for", "TIME", "end after this long, such as 30s",
                      [&](const std::string& text) { options.lifetime = duration_from(text, "--for"); });
    app.add_flag("--detach", options.detach, "leave it running, until weir detach");
    app.add_flag("--replace", options.replace, "take the place of the one of that name, and keep its maps");
    app.add_flag_function(
        "--count,!--no-count", [&](int64_t times) { options.counts = times > 0; },
        "count verdicts, which is the default without --detach");
}

}  // namespace

std::optional<AttachArguments> parse_attach_arguments(int argc, char** argv) {
    AttachArguments arguments{.options = {.pins = pins_folder()}};
    std::string target;
    std::optional<std::string> hook;
    CLI::App app("Verifies a program and runs it in the kernel.", "weir attach");
    add_source_options(app, arguments);
    auto* device = app.add_option("--dev", target, "the interface")->type_name("IF");
    auto* cgroup = app.add_option("--cgroup", target, "or the cgroup's folder")->type_name("PATH")->excludes(device);
    app.add_option("--hook", hook, "xdp[-native|-generic], tc[-ingress|-egress], socket or cgroup[-ingress|-egress]")
        ->type_name("HOOK");
    add_term_options(app, arguments.options);
    add_rows_option(app, arguments.max_rows);
    app.add_flag("--json", arguments.json, "report as JSON");
    app.footer(attach_footer);
    if (!parse_arguments(app, argc, argv)) return std::nullopt;

    if (arguments.program.file.empty() && !arguments.dropped)
        throw Error("attach", "there is nothing to attach", "give a FILE, or --drop EXPRESSION");
    if (target.empty()) throw Error("attach", "there is nowhere to attach", "give --dev IF or --cgroup PATH");
    check_one_reader(arguments.program.readers_of_stdin());
    HookPlace& place = arguments.options.place;
    arguments.is_on_cgroup = cgroup->count() > 0;
    if (hook) place = hook_place_named(*hook);
    if (!hook && arguments.is_on_cgroup) place.hook = &cgroup_hook;
    if (!place.hook && arguments.dropped) place.hook = &xdp_hook;
    place.target = target;
    arguments.program.object.hook = place.hook;
    return arguments;
}

}  // namespace weir::cli
