#include <fmt/core.h>

#include <charconv>
#include <chrono>
#include <nlohmann/json.hpp>

#include "user/capture/output.hpp"
#include "user/cli/arguments.hpp"
#include "user/cli/commands.hpp"
#include "user/object/program_file.hpp"
#include "vm/program/helper.hpp"
#include "vm/program/requirements.hpp"

namespace weir::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Report {
    const Program* program;
    std::optional<Refusal> refusal;
    double microseconds = 0;
    Facts facts;
    std::vector<Requirement> lacking;
};

std::string text_of(KernelVersion version) { return fmt::format("{}.{}", version.major, version.minor); }

/// Takes what `uname -r` prints, too.
KernelVersion version_from(const std::string& text) {
    const size_t dot = text.find('.');
    KernelVersion version;
    const auto read = [&](size_t at, unsigned& number) {
        return std::from_chars(&text[at], &text[text.size()], number).ec == std::errc{};
    };
    if (dot == text.npos || !read(0, version.major) || !read(dot + 1, version.minor))
        throw Error("--kernel " + text, "is not a release of Linux", "write it like 6.1");
    return version;
}

Report report_on(const Object::Entry& entry, std::optional<KernelVersion> kernel) {
    const auto start = std::chrono::steady_clock::now();
    const Judgement judgement = judge(entry);
    Report report{&entry.program};
    report.microseconds = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    const auto* verified = std::get_if<Verified>(&judgement);
    if (!verified) {
        report.refusal = std::get<Refusal>(judgement);
        return report;
    }
    report.facts = verified->facts();
    if (kernel) report.lacking = lacking_in(*kernel, entry.program, verified->code());
    return report;
}

uint64_t cost_with_tail_calls(const Report& report, const std::vector<Report>& all) {
    std::vector<const Facts*> targets;
    for (const Report& other : all)
        if (other.program->hook == report.program->hook) targets.push_back(&other.facts);
    return weir::cost_with_tail_calls(report.facts, targets);
}

std::string as_text(const ProgramFile& file, const Report& report, uint64_t cost) {
    const Program& program = *report.program;
    if (report.refusal) return file.explain(program, *report.refusal);
    std::string text = fmt::format("{}: {}accepted for the {} hook: {} eBPF instructions, at most {} for a packet",
                                   printable(file.name), file.is_elf ? printable(program.name) + " is " : "",
                                   program.hook->name, program.slots.size(), report.facts.max_instructions);
    if (report.facts.tail_calls) text += fmt::format(" ({} with tail calls)", cost);
    text += fmt::format(", {} bytes of stack", report.facts.stack_bytes);
    if (report.facts.map_bytes != 0) text += fmt::format(", {} of maps", report.facts.map_bytes);
    for (const auto& [what, since, use] : report.lacking)
        text += fmt::format("\n  needs Linux {} for {}, first at {} {}", text_of(since), what,
                            use.line != 0 ? "line" : "instruction", use.line != 0 ? use.line : use.instruction);
    return text + '\n';
}

Json as_json(const Program& program, const Origin& origin) {
    return {{"instruction", origin.instruction},
            {"file", origin.source ? Json((*program.sources)[*origin.source].file) : Json()},
            {"line", origin.line != 0 ? Json(origin.line) : Json()}};
}

Json as_json(const Report& report, uint64_t cost) {
    const Program& program = *report.program;
    Json json = {{"name", program.name},
                 {"hook", program.hook ? Json(program.hook->name) : Json()},
                 {"verdict", report.refusal ? name_of(report.refusal->kind) : "accepted"},
                 {"instructions", program.slots.size()},
                 {"max_instructions", report.refusal ? Json() : Json(cost)},
                 {"verify_us", report.microseconds}};
    if (report.refusal) {
        json["reason"] = as_json(program, report.refusal->origin);
        json["reason"].update({{"cause", report.refusal->cause}, {"remedy", report.refusal->remedy}});
        return json;
    }
    json.update({{"stack_bytes", report.facts.stack_bytes}, {"map_bytes", report.facts.map_bytes}});
    for (const auto& [what, since, use] : report.lacking) {
        json["kernel_lacks"].push_back({{"what", what}, {"since", text_of(since)}});
        json["kernel_lacks"].back().update(as_json(program, use));
    }
    return json;
}

}  // namespace

int verify_command(int argc, char** argv) {
    std::string path, only, hook, kernel;
    ObjectOptions options;
    std::optional<uint32_t> memory_size;
    bool json = false;
    CLI::App app("Proves that each program in a file is safe, and bounds its cost.", "weir verify");
    app.add_option("FILE", path, program_file_help)->required();
    app.add_option("--program", only, "report on this program alone")->type_name("NAME");
    auto* hook_option =
        app.add_option("--hook", hook, "where the file does not say: xdp, tc, socket or cgroup")->type_name("HOOK");
    app.add_option("--set", options.settings, "give a global variable a value")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    app.add_option("--kernel", kernel, "name what this release of Linux lacks, such as 6.1")->type_name("RELEASE");
    app.add_option("--memory", memory_size, "judge it as a function of this many bytes at r1")
        ->type_name("BYTES")
        ->excludes(hook_option);
    app.add_flag("--json", json, "report as JSON");
    app.footer(
        "Exits with 0 if all are accepted, 1 if one is refused or needs a newer kernel, and 2 if the file cannot be "
        "read.\n\n"
        "Examples:\n  weir verify flows.o --kernel 6.1\n  tcpdump -d 'tcp port 80' | weir verify -");
    if (!parse_arguments(app, argc, argv)) return exit_done;
    if (!hook.empty()) options.hook = hook_from(hook);
    if (memory_size) options.hook = &memory_hook;
    const auto release = kernel.empty() ? std::nullopt : std::optional(version_from(kernel));

    Input input(path);
    ProgramFile file = read_program_file(input, options);
    if (file.object.programs.empty())
        throw Error(file.name, "holds no programs", "give each a section, such as SEC(\"xdp\")");
    if (memory_size)
        for (Object::Entry& entry : file.object.programs) entry.program.memory_size = *memory_size;
    const Object::Entry* chosen = only.empty() ? nullptr : &file.program_named(only);
    std::vector<Report> reports;
    if (chosen) reports.push_back(report_on(*chosen, release));
    // The others matter to a chosen program only as the targets of its tail calls.
    if (!chosen || reports.front().facts.tail_calls)
        for (const Object::Entry& entry : file.object.programs)
            if (&entry != chosen) reports.push_back(report_on(entry, release));

    std::string text;
    Json programs = Json::array();
    int status = exit_done;
    for (const Report& report : reports) {
        if (chosen && report.program != &chosen->program) continue;
        const uint64_t cost = cost_with_tail_calls(report, reports);
        if (json)
            programs.push_back(as_json(report, cost));
        else
            text += as_text(file, report, cost);
        if (report.refusal || !report.lacking.empty()) status = exit_refused;
    }
    if (json) text = Json{{"programs", programs}}.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
    Output("-").write(text);
    return status;
}

}  // namespace weir::cli
