#include "user/agent/images.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "vm/base/error.hpp"
#include "vm/rewrite/ledger.hpp"

namespace weir::agent {
namespace {

std::vector<ImageEntry> entries_like(const MapSpec& map, const MapImage& image) {
    return entries_in(image, {.name = map.name, .key_size = map.key_size, .value_size = map.value_size});
}

bool is_outside(const MapSpec& map, Bytes key) {
    return is_array(map) && (key.size() != sizeof(uint32_t) || load<uint32_t>(key.data()) >= map.max_entries);
}

Field::Number wrapped(const Field& field, Field::Number number) {
    const auto span = Field::Number{1} << (8 * field.size);
    const Field::Number least = field.is_signed ? -span / 2 : 0;
    return ((number - least) & (span - 1)) + least;
}

/// Null if there is none with that key.
const ImageEntry* entry_with(std::span<const ImageEntry> entries, Bytes key) {
    const auto found = std::ranges::lower_bound(entries, key, precedes, &ImageEntry::key);
    return found != entries.end() && std::ranges::equal(found->key, key) ? &*found : nullptr;
}

}  // namespace

bool is_zeros(Bytes bytes) { return std::ranges::none_of(bytes, std::identity()); }

std::vector<ImageEntry> entries_for(const MapSpec& map, const MapImage& image) {
    if (!holds_entries(map)) throw Error("map " + map.name, "nothing can be put in it");
    std::vector<ImageEntry> entries = entries_like(map, image);
    if (entries.size() > map.max_entries ||
        std::ranges::any_of(entries, [&](const ImageEntry& entry) { return is_outside(map, entry.key); }))
        throw Error("map " + map.name, "its contents go past its max_entries");
    return entries;
}

uint64_t largest_image(const MapSpec& map) { return (uint64_t{map.key_size} + map.value_size) * map.max_entries; }

State initial_state(const Cargo& cargo) {
    const Maps& maps = cargo.maps();
    State state;
    for (MapIndex index = 0; index < maps.size(); ++index) {
        const MapSpec& map = maps[index];
        if (!holds_entries(map)) continue;
        ImageMaker maker(map);
        if (Blob value = map.data; !value.empty()) {
            value.resize(map.value_size);
            maker(Blob(map.key_size), value);
        }
        state[index] = cargo.contents.contains(index) ? cargo.contents.at(index) : maker.finish();
    }
    return state;
}

void ImageMaker::operator()(Bytes key, Bytes value) {
    if (is_array(map_) && is_zeros(value)) return;
    // A table that programs change while it is read can show more entries than it ever held at once.
    if (entries_.size() == largest_image(map_)) return;
    for (const Bytes part : {key, value}) entries_.insert(entries_.end(), part.begin(), part.end());
}

MapImage ImageMaker::finish() const {
    std::vector<ImageEntry> entries;
    for (Bytes rest = entries_; !rest.empty(); rest = rest.subspan(map_.key_size + map_.value_size))
        entries.push_back({rest.first(map_.key_size), rest.subspan(map_.key_size, map_.value_size)});
    // The kernel starts a trie again if a program deletes the key that it has reached.
    if (map_.type == BPF_MAP_TYPE_LPM_TRIE) {
        std::ranges::stable_sort(entries, precedes, &ImageEntry::key);
        const auto repeats = std::ranges::unique(entries, std::ranges::equal, &ImageEntry::key);
        entries.erase(repeats.begin(), repeats.end());
    }
    return image_of(std::move(entries));
}

void fill_map(Map& map, const MapImage& image) {
    const MapSpec& spec = map.spec();
    if (!spec.data.empty()) std::fill_n(map.values(), spec.value_size, 0);
    std::vector<ImageEntry> entries = entries_for(spec, image);
    if (spec.type == BPF_MAP_TYPE_STACK) std::ranges::reverse(entries);
    for (const auto& [key, value] : entries)
        if (map.set(key, value) != 0) throw Error("map " + spec.name, "it cannot hold an entry that came for it");
}

std::shared_ptr<MapStore> maps_holding(std::shared_ptr<const Maps> specs, const State& state) {
    auto maps = std::make_shared<MapStore>(std::move(specs));
    for (const auto& [index, image] : state) fill_map(*maps->at(index), image);
    return maps;
}

void set_allowance(MapStore& maps, MapIndex ledger, uint64_t allowance) {
    store(maps.at(ledger)->values(), Account{allowance});
}

MapImage changes_in(const MapSpec& map, const MapImage& now, const MapImage& before) {
    const std::vector<ImageEntry> old_entries = entries_for(map, before);
    std::vector<ImageEntry> entries = entries_for(map, now);
    std::erase_if(entries, [&](const ImageEntry& entry) {
        const ImageEntry* old = entry_with(old_entries, entry.key);
        return old && std::ranges::equal(old->value, entry.value);
    });
    return image_of(std::move(entries));
}

MapImage joined(const MapSpec& map, const MapImage& image, const MapImage& more, const std::vector<Field>* numbers) {
    MapImage changed = image;
    const std::vector<ImageEntry> own = entries_for(map, changed);
    std::vector<ImageEntry> all = own;
    for (const ImageEntry& entry : entries_like(map, more)) {
        const ImageEntry* same = entry_with(own, entry.key);
        if (!same && all.size() < map.max_entries && !is_outside(map, entry.key)) all.push_back(entry);
        if (!same) continue;
        const std::span value(&changed[same->value.data() - changed.data()], map.value_size);
        if (numbers)
            combine(value, entry.value, *numbers);
        else
            std::ranges::copy(entry.value, value.begin());
    }
    return image_of(std::move(all));
}

void combine(std::span<uint8_t> value, Bytes later, std::span<const Field> numbers) {
    for (const Field& field : numbers)
        field.write(value, wrapped(field, field.merged(field.read(value), field.read(later))));
}

}  // namespace weir::agent
