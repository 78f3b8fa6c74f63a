
#include "user/capture/output.hpp"
#include "user/cli/arguments.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/verify_judge.hpp"
#include "user/policy/proof_book.hpp"

namespace weir::cli {
namespace {

constexpr const char* verify_footer =
    R"(Exits with 0 if all are accepted, 1 if one is refused or needs a newer kernel, and 2 if a file cannot be read.

Examples:
  weir verify flows.o --kernel 6.1
  weir verify flows.o --policy observer.toml
  tcpdump -d 'tcp port 80' | weir verify -)";

struct VerifyArguments {
    std::string file;
    ObjectOptions object;
    std::optional<uint32_t> memory_size;
    PolicyArguments policy;
    std::optional<std::string> new_certificate;
    std::optional<std::string> certificate;
    VerifyPlan plan;  ///< Without its conditions.
    bool json = false;
};

KernelVersion version_from(const std::string& text) {
    if (const auto version = kernel_version_in(text)) return *version;
    throw Error("--kernel " + text, "is not a release of Linux", "write it like 6.1");
}

std::optional<VerifyArguments> parse_verify_arguments(int argc, char** argv) {
    VerifyArguments arguments;
    std::string hook, kernel;
    bool insists = false;
    CLI::App app("Proves that each program in a file is safe, and bounds its cost.", "weir verify");
    app.add_option("FILE", arguments.file, program_file_help)->required();
    app.add_option("--program", arguments.plan.program, "report on this program alone")->type_name("NAME");
    auto* hook_option =
        app.add_option("--hook", hook, "where the file does not say: xdp, tc, socket or cgroup")->type_name("HOOK");
    app.add_option("--set", arguments.object.settings, "give a global variable a value")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    add_stage_option(app, arguments.object.then);
    app.add_option("--kernel", kernel, "name what this release of Linux lacks, such as 6.1")->type_name("RELEASE");
    add_policy_options(app, arguments.policy);
    app.add_option("--memory", arguments.memory_size, "judge it as a function of this many bytes at r1")
        ->type_name("BYTES")
        ->excludes(hook_option, "--policy");
    app.add_option("--certify", arguments.new_certificate, "write a proof that is quick to check")
        ->type_name("OUT")
        ->excludes("--sandbox");
    app.add_option("--certificate", arguments.certificate, "judge by such a proof, with no search")
        ->type_name("FILE")
        ->excludes("--sandbox", "--certify");
    app.add_flag("--least-policy", insists, "work that out even for a large program")->excludes("--policy", "--memory");
    app.add_flag("--json", arguments.json, "report as JSON");
    app.footer(verify_footer);
    if (!parse_arguments(app, argc, argv)) return std::nullopt;

    if (!hook.empty()) arguments.object.hook = hook_from(hook);
    if (arguments.memory_size) arguments.object.hook = &memory_hook;
    if (!kernel.empty()) arguments.plan.kernel = version_from(kernel);
    if (insists)
        arguments.plan.least_policy = VerifyPlan::Effort::whatever_it_takes;
    else if (arguments.policy.path || arguments.certificate)
        arguments.plan.least_policy = VerifyPlan::Effort::none;
    check_one_reader((arguments.file == "-") + (arguments.policy.path == "-") + (arguments.certificate == "-"));
    if (arguments.new_certificate == "-") throw Error("--certify -", "the report goes there", "name a file");
    return arguments;
}

void write_certificate(const VerifyArguments& arguments, const Input& program, const ProofBook& book) {
    Protected inputs;
    inputs.add(program);
    if (arguments.policy.path) protect_file(*arguments.policy.path, inputs);
    Output output(*arguments.new_certificate, inputs);
    output.write(book.bytes());
    output.close();
}

}  // namespace

int verify_command(int argc, char** argv) {
    std::optional<VerifyArguments> arguments = parse_verify_arguments(argc, argv);
    if (!arguments) return exit_done;
    VerifyPlan& plan = arguments->plan;
    plan.conditions = arguments->policy.conditions();

    Input input(arguments->file);
    ProgramFile file = read_program_file(input, arguments->object);
    if (file.object.programs.empty())
        throw Error(file.name, "holds no programs", "give each a section, such as SEC(\"xdp\")");
    if (arguments->memory_size)
        for (Object::Entry& entry : file.object.programs) entry.program.memory_size = *arguments->memory_size;

    ProofBook book;
    if (const auto& path = arguments->certificate) {
        book = ProofBook::read(bytes_of(Input(*path).read_all(ProofBook::max_size)), *path);
        plan.conditions.options.prover = book.replayer();
    }
    if (arguments->new_certificate) plan.conditions.options.prover = book.recorder();

    const std::vector<VerifyReport> reports = judge_file(file, plan);
    Output("-").write(arguments->json ? as_json(reports) : as_text(file, reports));
    if (std::ranges::any_of(reports, [](const VerifyReport& one) { return one.refusal || !one.lacking.empty(); }))
        return exit_refused;
    if (arguments->new_certificate) write_certificate(*arguments, input, book);
    return exit_done;
}

}  // namespace weir::cli
