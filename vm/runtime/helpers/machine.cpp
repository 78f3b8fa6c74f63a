// The helpers that stand for the machine: one CPU, whose clock is the packet's timestamp and whose log is a sink.

#include "vm/runtime/address_space.hpp"
#include "vm/runtime/helpers/implementation.hpp"
#include "vm/runtime/helpers/print.hpp"

namespace weir::helpers {
namespace {

/// Debian's kernels tick 250 times a second.
constexpr uint64_t ns_per_jiffy = 4'000'000;

uint64_t now(Environment& environment) { return environment.time_ns; }
uint64_t jiffies(Environment& environment) { return environment.time_ns / ns_per_jiffy; }

/// SplitMix64.
uint32_t next_random(Environment& environment) {
    uint64_t word = environment.random_state += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return (word ^ word >> 31) >> 32;
}

int64_t loop(uint32_t rounds, Callback callback, uint64_t data, uint64_t flags) {
    if (flags != 0) return -EINVAL;
    if (rounds > max_loop_rounds) return -E2BIG;
    for (uint32_t round = 0; round < rounds; ++round)
        if (callback(round, data) != 0) return round + 1;
    return rounds;
}

int64_t print(const char* format, uint32_t size, uint64_t a, uint64_t b, uint64_t c, Environment& environment) {
    const std::optional<std::string> text = printk_text({format, size}, std::array{a, b, c}, [&](uint64_t address) {
        AddressSpace* const addresses = environment.addresses;
        return *(addresses ? addresses->readable(address, 1) : pointer_from<const uint8_t*>(address));
    });
    if (!text) return -EINVAL;
    if (environment.options.on_print) environment.options.on_print(*text);
    return std::ssize(*text);
}

constexpr Implementation machine_table[] = {
    {BPF_FUNC_ktime_get_ns, adapted<now>},
    {BPF_FUNC_ktime_get_boot_ns, adapted<now>},
    {BPF_FUNC_ktime_get_coarse_ns, adapted<now>},
    {BPF_FUNC_ktime_get_tai_ns, adapted<now>},
    {BPF_FUNC_jiffies64, adapted<jiffies>},
    {BPF_FUNC_get_prandom_u32, adapted<next_random>},
    {BPF_FUNC_get_smp_processor_id, adapted<always<0>>},
    {BPF_FUNC_get_numa_node_id, adapted<always<0>>},
    {BPF_FUNC_spin_lock, adapted<always<0>>},
    {BPF_FUNC_spin_unlock, adapted<always<0>>},
    {BPF_FUNC_sk_release, adapted<always<0>>},
    {BPF_FUNC_loop, adapted<loop>},
    {BPF_FUNC_trace_printk, adapted<print>},
};

}  // namespace

Table for_machine() { return machine_table; }

}  // namespace weir::helpers
