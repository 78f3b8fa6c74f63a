#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "user/capture/output.hpp"
#include "user/cli/arguments.hpp"
#include "user/cli/commands.hpp"
#include "user/object/program_file.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::cli {
namespace {

struct Report {
    const Hook* hook;
    size_t instructions = 0;  ///< Of eBPF, so 0 for a classic filter that could not be lowered.
    Judgement judgement = Refusal{};
    double microseconds = 0;
};

Report judge(const ProgramFile& file, std::optional<uint32_t> memory_size) {
    Report report{memory_size ? &memory_hook : &socket_hook};
    const auto start = std::chrono::steady_clock::now();
    auto lowered = file.program();
    if (auto* program = std::get_if<Program>(&lowered)) {
        program->hook = report.hook;
        program->memory_size = memory_size.value_or(0);
        report.instructions = program->slots.size();
        report.judgement = verify(std::move(*program));
    } else {
        report.judgement = std::get<Refusal>(lowered);
    }
    report.microseconds = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    return report;
}

std::string as_text(const ProgramFile& file, const Report& report) {
    if (const auto* refusal = std::get_if<Refusal>(&report.judgement)) return file.explain(*refusal);
    const Facts& facts = std::get<Verified>(report.judgement).facts();
    return fmt::format(
        "{}: accepted for the {} hook: {} eBPF instructions, at most {} for a packet, {} bytes of stack\n",
        printable(file.name), report.hook->name, report.instructions, facts.max_instructions, facts.stack_bytes);
}

std::string as_json(const ProgramFile& file, const Report& report) {
    using Json = nlohmann::ordered_json;
    Json program = {{"name", std::filesystem::path(file.name).stem()},
                    {"hook", report.hook->name},
                    {"verdict", "accepted"},
                    {"instructions", report.instructions},
                    {"max_instructions", nullptr},
                    {"verify_us", report.microseconds}};
    if (const auto* refusal = std::get_if<Refusal>(&report.judgement)) {
        program["verdict"] = name_of(refusal->kind);
        program["reason"] = {{"instruction", refusal->origin.instruction},
                             {"line", refusal->origin.line != 0 ? Json(refusal->origin.line) : Json()},
                             {"cause", refusal->cause},
                             {"remedy", refusal->remedy}};
    } else {
        const Facts& facts = std::get<Verified>(report.judgement).facts();
        program["max_instructions"] = facts.max_instructions;
        program["stack_bytes"] = facts.stack_bytes;
    }
    return Json{{"programs", Json::array({program})}}.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

int verify_command(int argc, char** argv) {
    std::string path;
    std::optional<uint32_t> memory_size;
    bool json = false;
    CLI::App app("Proves that a program is safe to run as a socket filter, and bounds its cost.", "weir verify");
    app.add_option("FILE", path, "a classic listing, eBPF assembly or raw bytecode; - is standard input")->required();
    app.add_option("--memory", memory_size, "judge it as a function of this many bytes at r1 instead")
        ->type_name("BYTES");
    app.add_flag("--json", json, "report as JSON");
    app.footer(
        "Exits with 0 if it is accepted, 1 if it is refused, and 2 if it cannot be read.\n\n"
        "Example:\n  tcpdump -d 'tcp port 80' | weir verify -");
    if (!parse_arguments(app, argc, argv)) return exit_done;

    Input input(path);
    const ProgramFile file = read_program_file(input);
    const Report report = judge(file, memory_size);
    Output("-").write(json ? as_json(file, report) : as_text(file, report));
    return std::holds_alternative<Verified>(report.judgement) ? exit_done : exit_refused;
}

}  // namespace weir::cli
