#include "user/attach/generated.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include "vm/base/error.hpp"
#include "vm/isa/assembly.hpp"

namespace weir::attach {
namespace {

Verified verify_own(Program program) {
    const std::string name = program.name;
    Judgement judgement = verify(std::move(program));
    if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw Error(name, refusal->cause, refusal->remedy);
    return std::get<Verified>(std::move(judgement));
}

}  // namespace

Verified generate(std::string name, const Hook& hook, std::string_view text, std::shared_ptr<const Maps> maps) {
    return verify_own({std::move(name), &hook, encode(assemble(text).code), {}, 0, std::move(maps)});
}

/// It is not called as a function, because the verifier follows packet loads only in the main one.
Verified generate_after(const Verified& first, std::string name, std::string_view text,
                        std::shared_ptr<const Maps> maps) {
    constexpr Pc resume = 2;
    const int context = (first.facts().frame_sizes.front() + 15) / 8 * 8;
    Code code =
        assemble(fmt::format("stxdw [r10-{0}], r1; ja first; ldxdw r6, [r10-{0}]\n{1}\nfirst: exit", context, text))
            .code;
    code.pop_back();
    const Pc start = code.size();
    for (Instruction instruction : first.code()) {
        if (Pc* target = target_of(instruction)) *target += start;
        if (std::holds_alternative<Exit>(instruction) && code.size() - start < first.graph().functions.front().end)
            instruction = Jump{resume, !in_reach(code.size(), resume)};
        code.push_back(instruction);
    }
    return verify_own({std::move(name), first.program().hook, encode(code), {}, 0, std::move(maps)});
}

MapSpec single_value(std::string name, uint32_t size) {
    return {.name = std::move(name),
            .type = BPF_MAP_TYPE_ARRAY,
            .key_size = sizeof(uint32_t),
            .value_size = size,
            .max_entries = 1,
            .is_global_data = true};
}

}  // namespace weir::attach
