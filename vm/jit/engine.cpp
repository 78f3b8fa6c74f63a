#include "vm/jit/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>

#include "vm/base/error.hpp"
#include "vm/jit/lanes/kernel.hpp"
#include "vm/jit/lanes/padding.hpp"
#include "vm/jit/scalar.hpp"
#include "vm/runtime/context.hpp"
#include "vm/runtime/environment.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir {
namespace {

/// Packets for each call of the lane kernel: few enough that the ones that escape are still in the cache.
constexpr size_t longest_stride = 256;
/// Far enough ahead, in packets, to hide a fetch from memory.
constexpr size_t lane_prefetch_distance = 64;
static_assert(jit::Padding::most_packets <= lane_prefetch_distance);

uint64_t interpret(const Verified& program, const HookInput& input) {
    return trusted_result(interpret(program.code(), *program.program().hook, input, program.facts().max_instructions),
                          program.program().name);
}

/// The interpreter reaches maps through an environment, which serves one thread at a time.
class TableInterpreter {
public:
    explicit TableInterpreter(const Verified& program) : program_(program), maps_(program.program().maps) {
        environment_.frame.attach(*program.program().hook);
    }

    uint64_t run(const Packet& packet) {
        const std::scoped_lock lock(mutex_);
        environment_.frame.context.packet = packet;
        return trusted_result(interpret(program_.code(), environment_, program_.facts().max_instructions),
                              program_.program().name);
    }

private:
    const Verified& program_;
    MapStore maps_;
    Environment environment_{maps_, {}};
    std::mutex mutex_;
};

bool is_constant(const LoadImmediate& in, const Maps& maps) {
    if (in.source != LoadImmediate::Source::map_index_value) return in.source == LoadImmediate::Source::number;
    const MapSpec& map = maps[static_cast<MapIndex>(in.value)];
    return map.frozen && map.is_global_data && map.data.size() == map.value_size;
}

/// Whether it only reads constants and what a `Packet` holds, and so has no state and no effects.
bool is_pure(const Verified& program) {
    const Hook& hook = *program.program().hook;
    if (!hook.starts_at_link_header || program.facts().changes_packet) return false;
    for (Pc pc = 0; const Instruction& in : program.code()) {
        const Fact& fact = program.facts().at[pc++];
        if (!fact.reached) continue;
        const auto* constant = std::get_if<LoadImmediate>(&in);
        const auto* load = fact.place.type == Type::context ? std::get_if<Load>(&in) : nullptr;
        if (std::holds_alternative<CallHelper>(in) || (constant && !is_constant(*constant, *program.program().maps)) ||
            (load && !place_in_context(hook, load->from.offset, load->size, false)->is_plain()))
            return false;
    }
    return true;
}

void check_runnable(const Program& program, Hook::Argument argument, EngineKind kind) {
    if (program.hook->argument != argument)
        throw Error(program.name,
                    fmt::format("it was verified for the {} hook, which takes another input", program.hook->name));
    require_support(kind);
}

/// A `Packet` starts with `data`, so this field shows the count that follows it.
constexpr ContextField capture_fields[] = {{"len", 0, 4, at_socket},
                                           {"data", captured_offset - offsetof(Packet, captured), 12, at_socket}};

}  // namespace

constinit const Hook capture_hook{
    .name = "capture", .bit = at_socket, .fields = capture_fields, .has_packet_loads = true};

struct Engine::Parts {
    /// Null if the engine has none, or they would be no help with so few packets. They take longer to make than all the
    /// rest, so the first batch that can use them does that.
    const jit::LaneKernel* lanes_for(size_t packets) {
        if (width == 0 || packets < width) return nullptr;
        if constexpr (jit::is_x64) std::call_once(lanes_tried, [&] { lanes = jit::compile_lanes(program, width); });
        return lanes ? &*lanes : nullptr;
    }

    Verified program;
    std::optional<TableInterpreter> with_tables;
    std::optional<jit::Executable> scalar;
    unsigned width = 0;  ///< Of the lanes, if the engine has any.
    std::once_flag lanes_tried;
    std::optional<jit::LaneKernel> lanes;
};

Engine::Engine(Verified program, EngineKind kind) : parts_(new Parts{std::move(program)}) {
    check_runnable(parts_->program.program(), Hook::Argument::context, kind);
    if (!is_pure(parts_->program))
        throw Error(parts_->program.program().name, "it needs maps, helpers or more of a context than a filter has",
                    "run it in an Instance, as weir run does");
    if (kind == EngineKind::interpreter) {
        if (parts_->program.facts().map_bytes > 0) parts_->with_tables.emplace(parts_->program);
        entry_ = [](const Packet* packet, const Engine* engine) {
            Parts& parts = *engine->parts_;
            return parts.with_tables ? parts.with_tables->run(*packet) : interpret(parts.program, {*packet});
        };
        return;
    }
    entry_ = parts_->scalar.emplace(jit::compile_scalar(parts_->program)).entry<Entry>();
    if (kind != EngineKind::scalar) parts_->width = kind == EngineKind::avx512 ? 16 : 8;
}

Engine::~Engine() = default;

void Engine::run(const Batch& batch, uint32_t* verdicts) const {
    size_t done = 0;
    if (const jit::LaneKernel* const kernel = parts_->lanes_for(batch.count)) {
        jit::Padding padding;
        const size_t stride = batch.padded ? longest_stride : jit::Padding::most_packets;
        while (const size_t count = std::min(stride, (batch.count - done) & -size_t{kernel->lanes})) {
            const Batch part{batch.data + done, batch.captured + done, batch.length + done, count};
            std::array<uint64_t, longest_stride / 64> escaped{};
            kernel->code.entry<jit::LaneKernel::Entry>()(
                batch.padded ? part.data : padding.apply(part, kernel->reach), part.captured, part.length,
                verdicts + done, escaped.data(), count,
                part.data + std::min(lane_prefetch_distance, batch.count - done - count));
            for (size_t word = 0; word < escaped.size(); ++word) {
                for (uint64_t bits = escaped[word]; bits != 0; bits &= bits - 1) {
                    const size_t i = done + 64 * word + std::countr_zero(bits);
                    verdicts[i] = run(batch[i]);
                }
            }
            done += count;
        }
    }
    for (; done < batch.count; ++done) verdicts[done] = run(batch[done]);
}

uint64_t run_on_memory(const Verified& program, std::span<uint8_t> memory, EngineKind kind) {
    check_runnable(program.program(), Hook::Argument::memory, kind);
    if (memory.size() != program.program().memory_size)
        throw Error(program.program().name, "it was verified for memory of another size");
    if (!program.program().maps->empty()) throw Error(program.program().name, "the memory hook has no maps");
    if (kind == EngineKind::interpreter) return interpret(program, {.memory = memory});
    uint8_t not_null = 0;  // As the verifier takes the pointer to be, even when it points to nothing.
    return jit::compile_scalar(program).entry<uint64_t (*)(uint8_t*, uint64_t)>()(
        memory.empty() ? &not_null : memory.data(), memory.size());
}

}  // namespace weir
