// Maps against simple models, through the host's interface and through programs.

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>

#include "tests/support/programs.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

using Model = std::map<Octets, uint64_t>;

MapStore store_of(Maps specs, uint64_t limit = MapStore::default_memory_limit) {
    return MapStore(std::make_shared<const Maps>(std::move(specs)), limit);
}

Model contents(Map& map) {
    Model found;
    map.for_each([&](Bytes key, Bytes value) { found[{key.begin(), key.end()}] = load<uint64_t>(value.data()); });
    return found;
}

/// 0 stands for a missing entry.
uint64_t value_at(Map& map, Bytes key) {
    const std::optional<Bytes> value = map.get(key);
    return value ? load<uint64_t>(value->data()) : 0;
}

/// One of a few hundred, which differ in any of their bytes.
Octets some_key(Random& random, uint32_t size) {
    Octets key(size);
    key[random.below(size)] = random.below(1 + 255 / size + 2);
    return key;
}

int model_update(Model& model, const Octets& key, uint64_t value, uint64_t flags, size_t capacity, int when_full) {
    if (flags > BPF_EXIST) return -EINVAL;
    if (flags == (model.contains(key) ? BPF_NOEXIST : BPF_EXIST)) return flags == BPF_EXIST ? -ENOENT : -EEXIST;
    if (!model.contains(key) && model.size() == capacity) return when_full;
    model[key] = value;
    return 0;
}

/// Copies a key from the frame to the stack in uneven pieces, and returns the value that it finds, or 0.
std::string looking_up(uint32_t key_size, Random& random) {
    std::string source = fmt::format(
        "ldxw r7, [r1]; ldxw r8, [r1+4]; mov r0, 0; mov r2, r7; add r2, {}; jgt r2, r8, out;", 14 + key_size);
    const int start = -80 + static_cast<int>(random.below(8));
    for (uint32_t done = 0; done < key_size;) {
        const uint32_t order = random.below(4), size = 1 << order;
        if (done + size > key_size || (start + done) % size != 0) continue;
        source += fmt::format("ldx{0} r2, [r7+{1}]; stx{0} [r10{2}], r2;", std::array{"b", "h", "w", "dw"}[order],
                              14 + done, start + static_cast<int>(done));
        done += size;
    }
    return source + fmt::format(
                        "lddw r1, map 0; mov r2, r10; add r2, {}; call @map_lookup_elem; jeq r0, 0, out;"
                        "ldxw r0, [r0]; exit; out: mov r0, 0",
                        start);
}

void hashes_match_a_model(EngineKind kind) {
    Random random(1);
    for (uint32_t key_size = 1; key_size <= 70; ++key_size) {
        const uint32_t type = key_size % 2 ? BPF_MAP_TYPE_HASH : BPF_MAP_TYPE_PERCPU_HASH;
        Rig rig(kind, xdp_hook, {looking_up(key_size, random)}, {{"table", type, key_size, 8, 100}});
        Model model;
        for (uint64_t value = 1; value < 1500; ++value) {
            const Octets key = some_key(random, key_size);
            const uint64_t flags = random.below(4), known = model.contains(key) ? model[key] : 0;
            expect_equal(value_at(rig.map(0), key), known);
            if (value % 16 == 0) expect_equal<uint64_t>(rig.run(ETHERNET + hex(key)), known);
            if (random.percent(25))
                expect_equal(rig.map(0).erase(key), model.erase(key) ? 0 : -ENOENT);
            else
                expect_equal(rig.map(0).set(key, bytes_in(value), flags),
                             model_update(model, key, value, flags, 100, -E2BIG));
        }
        expect(contents(rig.map(0)) == model, "the model's contents");
    }
}

Octets cut(Octets key, uint32_t length) {
    store(key.data(), length);
    for (size_t bit = 32 + length; bit < 8 * key.size(); ++bit) key[bit / 8] &= ~(0x80 >> bit % 8);
    return key;
}

void prefixes_match_a_model(EngineKind kind) {
    Random random(2);
    for (const uint32_t bytes : {1, 2, 4, 7, 8, 16, 20, 33}) {
        Rig rig(kind, xdp_hook, {looking_up(4 + bytes, random)}, {{"trie", BPF_MAP_TYPE_LPM_TRIE, 4 + bytes, 8, 60}});
        Model model;
        for (uint64_t value = 1; value < 1200; ++value) {
            Octets key(4 + bytes, 0x5a);
            key[4 + random.below(bytes)] ^= 1 << random.below(8);
            const uint32_t length = random.percent(40) ? 8 * bytes : random.below(8 * bytes + 1);
            store(key.data(), length);

            uint64_t longest = 0;
            for (uint32_t tried = length + 1; longest == 0 && tried-- > 0;)
                if (const auto found = model.find(cut(key, tried)); found != model.end()) longest = found->second;
            expect_equal(value_at(rig.map(0), key), longest);
            if (value % 8 == 0) expect_equal<uint64_t>(rig.run(ETHERNET + hex(key)), longest);

            const uint64_t flags = random.below(4);
            if (random.percent(15) && !model.empty()) key = std::next(model.begin(), random.below(model.size()))->first;
            const Octets prefix = cut(key, load<uint32_t>(key.data()));
            if (random.percent(40))
                expect_equal(rig.map(0).erase(key), model.erase(prefix) ? 0 : -ENOENT);
            else
                expect_equal(rig.map(0).set(key, bytes_in(value), flags),
                             model_update(model, prefix, value, flags, 60, -ENOSPC));
        }
        expect_equal(contents(rig.map(0)).size(), model.size());
        const Octets too_long = cut(Octets(4 + bytes), 8 * bytes + 1);
        expect_equal(rig.map(0).set(too_long, bytes_in(uint64_t{1})), -EINVAL);
        expect(!rig.map(0).get(too_long), "no match for a key that is too long");
    }
}

void queues_match_a_model() {
    Random random(3);
    for (const uint32_t type : {BPF_MAP_TYPE_QUEUE, BPF_MAP_TYPE_STACK}) {
        const MapStore store = store_of({{"line", type, 0, 8, 5}});
        Map& map = *store.at(0);
        std::deque<uint64_t> model;
        for (uint64_t value = 1; value < 2000; ++value) {
            expect_equal(value_at(map, {}), model.empty()                ? 0
                                            : type == BPF_MAP_TYPE_QUEUE ? model.front()
                                                                         : model.back());
            if (random.percent(45)) {
                expect_equal(map.erase({}), model.empty() ? -ENOENT : 0);
                if (!model.empty()) type == BPF_MAP_TYPE_QUEUE ? model.pop_front() : model.pop_back();
                continue;
            }
            const bool overwrites = random.percent(50), is_refused = model.size() == 5 && !overwrites;
            expect_equal(map.set({}, bytes_in(value), overwrites ? BPF_EXIST : BPF_ANY), is_refused ? -E2BIG : 0);
            if (!is_refused) model.push_back(value);
            if (model.size() > 5) model.pop_front();
        }
    }
}

void lru_keeps_what_is_used(EngineKind kind) {
    Random random(4);
    Rig rig(kind, xdp_hook, {looking_up(4, random)}, {{"recent", BPF_MAP_TYPE_LRU_HASH, 4, 8, 50}});
    for (uint32_t key = 0; key < 1000; ++key) {
        expect_equal(rig.map(0).set(bytes_in(key), bytes_in(uint64_t{key} + 1)), 0);
        expect_equal(value_at(rig.map(0), bytes_in(key)), key + 1, "the newest entry");
        expect_equal(rig.run(ETHERNET "00000000"), 1, "the entry that every packet uses");
        expect_equal(contents(rig.map(0)).size(), std::min(key + 1, 50U));
    }
    for (uint32_t key = 1; key < 900; ++key) expect(!rig.map(0).get(bytes_in(key)), "idle entries to be gone");
}

void arrays_have_the_kernels_errors(EngineKind kind) {
    Random random(5);
    Rig rig(kind, xdp_hook, {looking_up(4, random)},
            {{"array", BPF_MAP_TYPE_ARRAY, 4, 12, 3}, {"devices", BPF_MAP_TYPE_DEVMAP, 4, 4, 3}});
    const Octets value = from_hex("07000000 00000000 00000000");
    expect_equal(rig.map(0).set(bytes_in(2), value), 0);
    expect_equal(rig.map(0).set(bytes_in(3), value), -E2BIG);
    expect_equal(rig.map(0).set(bytes_in(1), value, BPF_NOEXIST), -EEXIST);
    expect_equal(rig.map(0).set(bytes_in(1), value, BPF_F_LOCK), -EINVAL);
    expect_equal(rig.map(0).erase(bytes_in(2)), -EINVAL);
    expect_equal(rig.run(ETHERNET "02000000"), 7);
    for (const char* key : {"01000000", "03000000", "ffffffff"}) expect_equal(rig.run(ETHERNET + std::string(key)), 0);
    expect_error([&] { rig.map(0).set(bytes_in(0), bytes_in(0)); }, "it must be 12");

    expect(!rig.map(1).get(bytes_in(1)), "a place to start empty");
    expect_equal(rig.map(1).set(bytes_in(1), bytes_in(9)), 0);
    expect_equal(hex(*rig.map(1).get(bytes_in(1))), "09000000");
    expect_equal(rig.map(1).erase(bytes_in(1)), 0);
    expect(!rig.map(1).get(bytes_in(1)), "it to be empty again");
}

void values_outlive_their_entries(EngineKind kind) {
    const char* source =
        "stw [r10-4], 0; lddw r1, map 0; mov r2, r10; add r2, -4; call @map_lookup_elem; jeq r0, 0, out; mov r7, r0;"
        "mov r8, 0; more: stxw [r10-4], r8; stdw [r10-16], 1;"
        "lddw r1, map 0; mov r2, r10; add r2, -4; mov r3, r10; add r3, -16; mov r4, 0; call @map_update_elem;"
        "jne r8, 0, +1; ldxdw r9, [r7]; add r8, 1; jlt r8, 300, more;"
        "lddw r1, map 0; mov r2, r10; add r2, -4; call @map_delete_elem; stdw [r7], 5; ldxdw r0, [r7]; add r0, r9; "
        "exit;"
        "out: mov r0, 0";
    Rig rig(kind, xdp_hook, {source}, {{"table", BPF_MAP_TYPE_HASH, 4, 8, 1000}});
    rig.map(0).set(bytes_in(0), bytes_in(uint64_t{40}));
    expect_equal(rig.run(), 45);
    expect_equal(contents(rig.map(0)).size(), 299U);
}

void memory_is_limited_and_touched_as_used() {
    const MapSpec large{"large", BPF_MAP_TYPE_HASH, 16, 48, 1 << 23};
    expect_error([&] { store_of({large, large}, 1000 << 20); }, "past their limit");
    expect_error([] { store_of({{"vast", BPF_MAP_TYPE_ARRAY, 4, UINT32_MAX, UINT32_MAX}}); }, "past their limit");

    if (std::getenv("QEMU_LD_PREFIX")) skip_test("the emulator's own page faults would be counted");
    const auto faults = [] {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        return usage.ru_minflt;
    };
    const long before = faults();
    const MapStore store = store_of({large, {"array", BPF_MAP_TYPE_ARRAY, 4, 8, 1 << 26}});
    expect_equal(store.at(1)->set(bytes_in(1 << 25), bytes_in(uint64_t{1})), 0);
    expect(faults() - before < 200, "a gigabyte of maps to touch few pages");
}

void impossible_maps_are_refused() {
    expect_error([] { store_of({{"m", BPF_MAP_TYPE_ARRAY, 8, 8, 1}}); }, "key size is 8; it must be 4");
    expect_error([] { store_of({{"m", BPF_MAP_TYPE_HASH, 4, 0, 1}}); }, "value size");
    expect_error([] { store_of({{"m", BPF_MAP_TYPE_QUEUE, 0, 4, 0}}); }, "max_entries");
    expect_error([] { store_of({{"m", BPF_MAP_TYPE_LPM_TRIE, 4, 4, 1}}); }, "key size");
    expect_error([] { store_of({{"m", BPF_MAP_TYPE_RINGBUF, 0, 0, 5000}}); }, "power of two");
    expect_error([] { store_of({{"m", BPF_MAP_TYPE_SOCKMAP, 4, 4, 1}}); }, "does not model");
}

void maps_hold_maps(EngineKind kind) {
    const char* source =
        "stw [r10-4], 1; lddw r1, map 0; mov r2, r10; add r2, -4; call @map_lookup_elem; jeq r0, 0, out;"
        "mov r1, r0; mov r2, r10; add r2, -4; call @map_lookup_elem; jeq r0, 0, out; ldxw r0, [r0]; exit; out: mov r0, "
        "0";
    for (const uint32_t type : {BPF_MAP_TYPE_ARRAY_OF_MAPS, BPF_MAP_TYPE_HASH_OF_MAPS}) {
        Rig rig(kind, xdp_hook, {source},
                {{"outer", type, 4, 4, 2, 0, 1},
                 {"pattern", BPF_MAP_TYPE_HASH, 4, 4, 2, 0, {}, true},
                 {"alike", BPF_MAP_TYPE_HASH, 4, 4, 9},
                 {"narrow", BPF_MAP_TYPE_HASH, 4, 2, 2}});
        rig.map(2).set(bytes_in(1), bytes_in(33));
        expect_equal(rig.run(), 0);
        rig.maps->set_member(rig.map(0), bytes_in(1), "alike");
        expect_equal(rig.run(), 33);
        expect_equal(rig.maps->members(rig.map(0)).at(0).name, "alike");
        expect_error([&] { rig.maps->set_member(rig.map(0), bytes_in(0), "narrow"); }, "is not like");
        expect_error([&] { rig.map(0).set(bytes_in(0), bytes_in(3)); }, "by its name");
    }
}

const Suite maps_suite("vm/runtime/maps", [] {
    return Cases{on_both("hashes match a model", hashes_match_a_model),
                 on_both("prefixes match a model", prefixes_match_a_model),
                 {"queues and stacks match a model", queues_match_a_model},
                 on_both("an LRU map keeps what is used", lru_keeps_what_is_used),
                 on_both("arrays have the kernel's errors", arrays_have_the_kernels_errors),
                 on_both("values outlive their entries", values_outlive_their_entries),
                 on_both("maps hold maps", maps_hold_maps),
                 {"memory is limited, and touched as it is used", memory_is_limited_and_touched_as_used},
                 {"impossible maps are refused", impossible_maps_are_refused}};
});

}  // namespace
}  // namespace weir::test
