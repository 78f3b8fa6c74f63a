#include "user/cli/verify_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/policy/policy_file.hpp"
#include "user/run/report.hpp"
#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string release_text(KernelVersion version) { return fmt::format("{}.{}", version.major, version.minor); }

std::string oversight_text(const Oversight& oversight) {
    std::string text;
    if (const size_t lines = oversight.guarded_lines.size())
        text += fmt::format("  guards can end a run at {}\n", counted(lines, "place", "places"));
    for (const auto& [map, terms] : oversight.secrecy.maps)
        text += fmt::format("  {} is withheld; {}\n", printable(map), printable(oversight.secrecy.remedy_for(map)));
    return text;
}

std::string report_text(const ProgramFile& file, const VerifyReport& report) {
    const Program& program = *report.program;
    const std::string name = printable(program.name);
    if (report.refusal && report.at_fault != &program)
        return fmt::format("{}: {} is {}, with its tail calls' target:\n{}", printable(file.name), name,
                           name_of(report.refusal->kind), file.explain(*report.at_fault, *report.refusal));
    if (report.refusal) return file.explain(program, *report.refusal);

    const uint64_t own_cost = report.oversight ? report.max_instructions : report.facts.max_instructions;
    std::string text = fmt::format("{}: {}accepted for the {} hook: {} eBPF instructions, at most {} for a packet",
                                   printable(file.name), file.is_elf ? name + " is " : "", program.hook->name,
                                   program.slots.size(), own_cost);
    if (own_cost != report.max_instructions) text += fmt::format(" ({} with tail calls)", report.max_instructions);
    text += fmt::format(", {} bytes of stack", report.facts.stack_bytes);
    if (report.facts.map_bytes != 0) text += fmt::format(", {} of maps", report.facts.map_bytes);
    text += '\n';
    for (const auto& [what, since, use] : report.lacking)
        text += fmt::format("  needs Linux {} for {}, first at {} {}\n", release_text(since), what,
                            use.line != 0 ? "line" : "instruction", use.line != 0 ? use.line : use.instruction);
    if (report.oversight) text += oversight_text(*report.oversight);
    if (!report.why_no_policy.empty()) text += fmt::format("  {}\n", printable(report.why_no_policy));
    if (report.least_policy) text += fmt::format("# The least policy for {}\n{}", name, text_of(*report.least_policy));
    return text;
}

Json place_json(const Program& program, const Origin& origin) {
    return {{"instruction", origin.instruction},
            {"file", origin.source ? Json((*program.sources)[*origin.source].file) : Json()},
            {"line", origin.line != 0 ? Json(origin.line) : Json()}};
}

void add_oversight(Json& json, const Oversight& oversight) {
    json.update({{"guards", Json::array()}, {"withheld", Json::array()}});
    for (const GuardedLine& place : oversight.guarded_lines) json["guards"].push_back(to_json(place));
    for (const auto& [map, terms] : oversight.secrecy.maps) json["withheld"].push_back(map);
}

Json report_json(const VerifyReport& report) {
    const Program& program = *report.program;
    Json json = {{"name", program.name},
                 {"hook", program.hook ? Json(program.hook->name) : Json()},
                 {"verdict", report.refusal ? name_of(report.refusal->kind) : "accepted"},
                 {"instructions", program.slots.size()},
                 {"max_instructions", report.refusal ? Json() : Json(report.max_instructions)},
                 {"verify_us", report.microseconds}};
    if (report.refusal) {
        json["reason"] = place_json(*report.at_fault, report.refusal->origin);
        json["reason"].update({{"cause", report.refusal->cause}, {"remedy", report.refusal->remedy}});
        if (report.at_fault != &program) json["reason"]["program"] = report.at_fault->name;
        return json;
    }
    json.update({{"stack_bytes", report.facts.stack_bytes}, {"map_bytes", report.facts.map_bytes}});
    for (const auto& [what, since, use] : report.lacking) {
        json["kernel_lacks"].push_back({{"what", what}, {"since", release_text(since)}});
        json["kernel_lacks"].back().update(place_json(program, use));
    }
    if (report.oversight) add_oversight(json, *report.oversight);
    if (report.least_policy) json["policy"] = text_of(*report.least_policy);
    if (!report.why_no_policy.empty()) json["no_policy"] = report.why_no_policy;
    return json;
}

}  // namespace

std::string as_text(const ProgramFile& file, std::span<const VerifyReport> reports) {
    std::string text;
    for (const VerifyReport& report : reports)
        text += report_text(file, report) + (report.least_policy && &report != &reports.back() ? "\n" : "");
    return text;
}

std::string as_json(std::span<const VerifyReport> reports) {
    Json programs = Json::array();
    for (const VerifyReport& report : reports) programs.push_back(report_json(report));
    return Json{{"programs", programs}}.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace weir::cli
