#include "tools/bench/ubpf.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "tools/bench/ubpf_helpers.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

uint64_t number_for(const auto* address) { return reinterpret_cast<uintptr_t>(address); }

/// uBPF's quickest way to a helper is a table of 64, so they are numbered afresh.
int32_t helper_index(int32_t number) {
    const auto found = std::ranges::find(ubpf_helpers(), number, &UbpfHelper::number);
    if (found == ubpf_helpers().end()) throw Error("uBPF", fmt::format("the benchmark lacks helper {}", number));
    return found - ubpf_helpers().begin();
}

/// As the kernel does, this turns the load of a 32-bit field into that of a whole pointer.
void widen(Load& load, const Hook& hook, const Fact& fact) {
    using enum ContextField::Kind;
    const ContextField& field = *hook.field_at(fact.place.offset.value(), load.size);
    if (field.kind != data && field.kind != data_end)
        throw Error("uBPF", fmt::format("the benchmark lacks the field {}", field.name));
    load.size = sizeof(uint8_t*);
    load.from.offset = field.kind == data ? offsetof(UbpfContext, data) : offsetof(UbpfContext, data_end);
}

void link_map(LoadImmediate& load, const MapStore& maps) {
    using enum LoadImmediate::Source;
    constexpr uint8_t first_key[4]{};
    Map* map = maps.at(static_cast<MapIndex>(load.value));
    if (load.source == map_index) load = {load.dst, number_for(map)};
    if (load.source == map_index_value) load = {load.dst, number_for(map->lookup(first_key)) + (load.value >> 32)};
}

/// Some consecutive functions, each with an `exit` added that is never reached: uBPF refuses one that ends in a jump.
Code extract(const Code& code, std::span<const Function> functions) {
    Code extracted;
    for (const Function& function : functions) {
        extracted.insert(extracted.end(), code.begin() + function.first, code.begin() + function.end);
        extracted.emplace_back(Exit{});
    }
    for (Instruction& instruction : extracted) {
        if (Pc* target = target_of(instruction)) {
            const Pc added = std::ranges::count_if(functions, [&](const Function& one) { return one.end <= *target; });
            *target = *target - functions.front().first + added;
        }
    }
    return extracted;
}

}  // namespace

template <class Signature>
Signature* UbpfProgram::function(const char* name) const {
    void* address = dlsym(library_.get(), name);
    if (!address) throw Error("uBPF", dlerror(), "set UBPF to uBPF's shared library");
    return reinterpret_cast<Signature*>(address);
}

UbpfProgram::UbpfProgram(const std::filesystem::path& library, const Verified& program, const MapStore& maps)
    : library_(dlopen(library.c_str(), RTLD_NOW), dlclose), changes_packet_(program.facts().changes_packet) {
    if (!library_) throw Error("uBPF", dlerror(), "set UBPF to uBPF's shared library");
    entry_ = compile(extract(linked(program, maps), program.graph().functions));
}

Code UbpfProgram::linked(const Verified& program, const MapStore& maps) {
    Code code = program.code();
    // Backwards, so that a callback is linked before the code that names it.
    for (Pc pc = code.size(); pc-- > 0;) {
        const Fact& fact = program.facts().at[pc];
        if (auto* call = std::get_if<CallHelper>(&code[pc])) call->number = helper_index(call->number.imm);
        if (auto* load = std::get_if<Load>(&code[pc]); load && fact.place.type == Type::context)
            widen(*load, *program.program().hook, fact);
        auto* immediate = std::get_if<LoadImmediate>(&code[pc]);
        if (!immediate) continue;
        link_map(*immediate, maps);
        if (immediate->source == LoadImmediate::Source::code) {
            // uBPF has no callbacks, but a program of its own can be called in the same way.
            const FlowGraph& graph = program.graph();
            const Function& callback = graph.functions[graph.function_at(pc + 1 + static_cast<Pc>(immediate->value))];
            *immediate = {immediate->dst, reinterpret_cast<uintptr_t>(compile(extract(code, {&callback, 1})))};
        }
    }
    return code;
}

UbpfProgram::Entry UbpfProgram::compile(const Code& code) {
    using FrameSize = int (*)(const ubpf_vm*, uint16_t, void*);
    ubpf_vm* machine =
        machines_.emplace_back(function<ubpf_vm*()>("ubpf_create")(), function<void(ubpf_vm*)>("ubpf_destroy")).get();
    for (unsigned index = 0; const UbpfHelper& helper : ubpf_helpers())
        function<int(ubpf_vm*, unsigned, const char*, void*)>("ubpf_register")(machine, index++, "", helper.function);
    function<int(ubpf_vm*, FrameSize, void*)>("ubpf_register_stack_usage_calculator")(
        machine, [](const ubpf_vm*, uint16_t, void*) { return stack_size; }, nullptr);

    const std::vector<Slot> slots = encode(code);
    const auto load = function<int(ubpf_vm*, const void*, uint32_t, char**)>("ubpf_load");
    char* message = nullptr;
    if (load(machine, slots.data(), slots.size() * sizeof(Slot), &message) == 0)
        if (const Entry entry = function<Entry(ubpf_vm*, char**)>("ubpf_compile")(machine, &message)) return entry;
    const std::unique_ptr<char, void (*)(void*)> owned(message, std::free);
    throw Error("uBPF", message ? message : "refused a program");
}

void UbpfProgram::run(const Batch& batch, const uint64_t* times_ns, uint32_t* verdicts) {
    for (size_t i = 0; i < batch.count; ++i) {
        const uint8_t* data = batch.data[i];
        if (changes_packet_) {
            copy_.assign(data, data + batch.captured[i]);
            data = copy_.data();
        }
        const UbpfContext context{data, data + batch.captured[i]};
        ubpf_time_ns = times_ns[i];
        verdicts[i] = entry_(number_for(&context), sizeof context);
    }
}

}  // namespace weir::bench
