#include <fmt/core.h>

#include "user/api/handles.hpp"
#include "user/policy/cpus.hpp"
#include "user/policy/policy_file.hpp"
#include "user/run/choose.hpp"
#include "vm/base/error.hpp"

namespace weir::api {
namespace {

ObjectOptions object_options(const weir_program_options& options) {
    const Hook* const hook = options.hook ? hook_named(options.hook) : nullptr;
    if (options.hook && !hook) misuse(options.hook, "there is no such hook", "use xdp, tc, socket or cgroup");
    return {hook, strings_in(options.set)};
}

Conditions conditions_of(const weir_program_options& options) {
    Conditions conditions{.sandbox = (options.flags & WEIR_SANDBOX) != 0, .options = {.cpus = charged_cpus()}};
    if (options.policy) conditions.policy = policy_from(Setting::parse(options.policy, "policy"));
    return conditions;
}

Failure refusal_of(const ProgramFile& file, const Program& program, const Refusal& refusal) {
    std::string message = file.explain(program, refusal);
    message.pop_back();
    return {refusal.kind == Refusal::Kind::rejected ? WEIR_REJECTED : WEIR_UNSUPPORTED, std::move(message)};
}

Loaded cleared(const ProgramFile& file, const Hook* hook, const weir_program_options& options) {
    const Conditions conditions = conditions_of(options);
    if (conditions.policy) check_map_names(*conditions.policy, file);
    const ChosenPrograms entries =
        choose_programs(file, options.program ? std::optional<std::string>(options.program) : std::nullopt, hook);
    auto outcome = clear(file, entries, conditions);
    if (const auto* denial = std::get_if<Denial>(&outcome))
        throw refusal_of(file, entries[denial->program]->program, denial->refusal);
    return {std::get<Clearance>(std::move(outcome)), file.object.types, std::string(entries[0]->program.hook->name)};
}

/// `read` makes a `ProgramFile` from `ObjectOptions`.
weir_status load_program(weir_program** program, const weir_program_options* given, const auto& read) {
    return made(program, [&] {
        const weir_program_options options = given ? *given : weir_program_options{};
        check_flags(options.flags, WEIR_SANDBOX);
        const ObjectOptions reading = object_options(options);
        return new weir_program{std::make_shared<const Loaded>(cleared(read(reading), reading.hook, options))};
    });
}

}  // namespace
}  // namespace weir::api

weir_status weir_program_open(weir_program** program, const char* path, const weir_program_options* options) {
    return weir::api::load_program(program, options, [&](const weir::ObjectOptions& reading) {
        const std::string name = weir::api::not_null(path, "path");
        weir::Input input(name == "-" ? "./-" : name);  // Standard input is not the library's to read.
        return read_program_file(input, reading);
    });
}

weir_status weir_program_read(weir_program** program, const void* object, size_t size,
                              const weir_program_options* options) {
    return weir::api::load_program(program, options, [&](const weir::ObjectOptions& reading) {
        weir::ProgramFile file{.name = "object", .is_elf = true};
        if (size > weir::max_program_file_size)
            throw weir::Error(file.name, fmt::format("is over the limit of {} bytes", weir::max_program_file_size));
        // libelf wants bytes that are aligned, and that it may write to.
        const std::string copy(static_cast<const char*>(weir::api::not_null(object, "object")), size);
        file.object = read_object(weir::bytes_of(copy), file.name, reading);
        return file;
    });
}

void weir_program_free(weir_program* program) { delete program; }

weir_program_info weir_program_describe(const weir_program* program) {
    const weir::Clearance& clearance = program->loaded->clearance;
    return {clearance.name.c_str(), program->loaded->hook_name.c_str(), clearance.max_instructions,
            clearance.programs.front().program().hook->drop_verdict};
}
