// Every call of libweir.so but those that match packets against a filter.
#include <bpf/bpf.h>
#include <fmt/core.h>

#include "tools/bench/kernel.hpp"
#include "tools/bench/library.hpp"
#include "tools/bench/sections.hpp"
#include "user/capture/descriptor.hpp"

namespace weir::bench {
namespace {

Owned<weir_program> loaded(const std::string& object, const weir_program_options& options = {}) {
    weir_program* program = nullptr;
    require_ok(weir_program_read(&program, object.data(), object.size(), &options));
    return {program, weir_program_free};
}

Owned<weir_program> opened(const std::filesystem::path& file) {
    weir_program* program = nullptr;
    require_ok(weir_program_open(&program, file.c_str(), nullptr));
    return {program, weir_program_free};
}

Owned<weir_instance> instance_of(const weir_program& program, const weir_instance_options& options = {}) {
    weir_instance* instance = nullptr;
    require_ok(weir_instance_create(&instance, &program, &options));
    return {instance, weir_instance_free};
}

void time_loading(const Workshop& workshop) {
    constexpr const char* policy =
        "hooks = ['xdp', 'tc', 'socket', 'cgroup']\nsecret = []\nmax_memory = '1GiB'\n"
        "actions = ['observe', 'drop', 'modify', 'redirect']\nmax_instructions = 1000000";
    Table table("libweir: microseconds to read and verify a program, or make an instance. libbpf only reads.",
                {"libbpf", "read", "open", "with policy", "sandbox", "instance"});
    const auto time = [](const auto& call) { return best_microseconds(call_tries, call); };
    for (const auto& path : workshop.filters()) {
        const std::string object = read_text(path);
        const auto program = loaded(object);
        table.add({best_of(call_tries, [&] { return libbpf_microseconds(object); }), time([&] { loaded(object); }),
                   time([&] { opened(path); }), time([&] { loaded(object, {.policy = policy}); }),
                   time([&] { loaded(object, {.flags = WEIR_SANDBOX}); }), time([&] { instance_of(*program); })},
                  path.stem().string());
    }
    table.print_means();
}

void time_running(const Workshop& workshop) {
    const Workload workload;
    const weir_batch batch = for_library(workload.batch(), workload.times_ns());
    Table table("libweir: ns to run a packet, with a callback for events.", {"singly", "batch", "interpret"});
    for (const auto& path : workshop.filters()) {
        const auto program = opened(path);
        const auto ignore = [](void*, const char*, const void*, size_t) {};
        const auto compiled = instance_of(*program, {.on_event = ignore});
        const auto interpreted = instance_of(*program, {.on_event = ignore, .flags = WEIR_INTERPRET});
        const auto singly = [&](uint32_t*) {
            weir_result result;
            for (size_t i = 0; i < batch.count; ++i)
                require_ok(weir_instance_run(compiled.get(), batch.data[i], batch.captured[i], batch.length[i],
                                             batch.time_ns[i], &result));
        };
        const auto in_a_batch = [&](const Owned<weir_instance>& instance) {
            return [&](uint32_t* out) { require_ok(weir_instance_run_batch(instance.get(), &batch, out)); };
        };
        std::vector<Contender> contenders{
            {singly}, {in_a_batch(compiled)}, {.run = in_a_batch(interpreted), .rounds = 1}};
        table.add(race(contenders), path.stem().string());
    }
    table.print_means();
}

/// The key and the value of the map of flows.
struct FlowEntry {
    std::array<uint32_t, 10> key{};
    std::array<uint64_t, 2> value{};

    /// Makes the call with each of that many keys.
    double nanoseconds_for_each(uint32_t keys, const auto& call) {
        return 1000.0 / keys * microseconds_for([&] {
                   for (key[0] = 0; key[0] < keys; ++key[0]) call();
               });
    }
};

std::vector<Figure> map_calls_of_weir(const weir_program& program, uint32_t entries) {
    const auto instance = instance_of(program);
    weir_map* map = nullptr;
    require_ok(weir_map_named(&map, instance.get(), "flows"));
    FlowEntry entry;
    auto& key = entry.key;
    auto& value = entry.value;
    const auto each = [&](const auto& call) {
        return entry.nanoseconds_for_each(entries, [&] { require_ok(call()); });
    };
    const auto go_on = [](void*, const void*, const void*) -> int { return WEIR_CONTINUE; };
    return {each([&] { return weir_map_set(map, &key, sizeof key, &value, sizeof value, WEIR_SET_NEW); }),
            each([&] { return weir_map_get(map, &key, sizeof key, &value, sizeof value); }),
            microseconds_for([&] { require_ok(weir_map_for_each(map, go_on, nullptr)); }) * 1000 / entries,
            each([&] { return weir_map_delete(map, &key, sizeof key); })};
}

std::vector<Figure> map_calls_of_kernel(uint32_t entries) {
    FlowEntry entry;
    const Descriptor map(
        bpf_map_create(BPF_MAP_TYPE_HASH, nullptr, sizeof entry.key, sizeof entry.value, entries, nullptr));
    if (!map) throw system_error("BPF_MAP_CREATE");
    const auto each = [&](const auto& call) {
        return entry.nanoseconds_for_each(entries, [&] {
            if (call() != 0) throw system_error("a call on the kernel's map");
        });
    };
    std::vector<decltype(entry.key)> keys(entries);
    std::vector<decltype(entry.value)> values(entries);
    const auto read_all = [&] {
        uint32_t position = 0, count = entries;
        bpf_map_lookup_batch(map.get(), nullptr, &position, keys.data(), values.data(), &count, nullptr);
        if (count != entries) throw system_error("BPF_MAP_LOOKUP_BATCH");
    };
    return {each([&] { return bpf_map_update_elem(map.get(), &entry.key, &entry.value, BPF_NOEXIST); }),
            each([&] { return bpf_map_lookup_elem(map.get(), &entry.key, &entry.value); }),
            microseconds_for(read_all) * 1000 / entries,
            each([&] { return bpf_map_delete_elem(map.get(), &entry.key); })};
}

void time_maps(const weir_program& flows) {
    Table table("libweir: ns for each call on the hash map of flows, or for each entry of a visit.",
                {"set", "get", "visit", "delete"});
    for (const uint32_t entries : {1'000, 10'000, 100'000}) {
        table.add(map_calls_of_weir(flows, entries), fmt::format("{} entries", entries));
        if (kernel_obstacle().empty()) table.add(map_calls_of_kernel(entries), "the same, in the kernel");
    }
}

void time_small_calls(const weir_program& flows) {
    const auto owned = instance_of(flows);
    weir_instance* instance = owned.get();
    weir_filter* filter = nullptr;
    require_ok(weir_filter_compile(&filter, "tcp and udp", 1, 0));
    const Owned<weir_filter> owned_filter(filter, weir_filter_free);
    weir_map* map = nullptr;
    weir_usage usage{};
    uint64_t value = 0;

    Table table("libweir: the other calls.", {"ns"});
    const auto time = [&](const char* name, const auto& call) {
        constexpr int repeats = 10'000;
        const auto repeat = [&] {
            for (int i = 0; i < repeats; ++i) call();
        };
        table.add({best_microseconds(call_tries, repeat) * 1000 / repeats}, name);
    };
    time("weir_variable_get", [&] { require_ok(weir_variable_get(instance, "uncounted", &value, sizeof value)); });
    time("weir_variable_set", [&] { require_ok(weir_variable_set(instance, "uncounted", &value, sizeof value)); });
    time("weir_instance_usage", [&] { require_ok(weir_instance_usage(instance, &usage)); });
    time("weir_map_named", [&] { require_ok(weir_map_named(&map, instance, "flows")); });
    time("weir_map_at", [&] { require_ok(weir_map_at(&map, instance, 0)); });
    time("weir_map_describe", [&] { weir_map_describe(map); });
    time("weir_program_describe", [&] { weir_program_describe(&flows); });
    time("weir_filter_warnings", [&] { weir_filter_warnings(filter); });
    time("weir_filter_too_deep", [&] { weir_filter_too_deep(filter); });
    time("weir_error", weir_error);
    time("weir_version", weir_version);
    const std::array<uint32_t, 10> absent{};
    std::array<uint64_t, 2> found{};
    require_ok(weir_map_named(&map, instance, "flows"));
    time("weir_map_get, of a key that is not there", [&] {
        if (weir_map_get(map, &absent, sizeof absent, &found, sizeof found) != WEIR_NOT_FOUND)
            throw Error("weir_map_get", "it did not report a missing key");
    });
}

}  // namespace

void measure_library_calls(const Workshop& workshop, Summary&) {
    time_compiling(workshop);
    time_loading(workshop);
    time_running(workshop);
    const auto flows = opened(workshop.built("filters/flows.o"));
    time_maps(*flows);
    time_small_calls(*flows);
}

}  // namespace weir::bench
