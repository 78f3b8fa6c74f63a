// Between maps and the images in which their contents travel.
#pragma once

#include "user/agent/cargo.hpp"
#include "vm/runtime/map.hpp"

namespace weir::agent {

/// They borrow the image. Throws an `Error` unless the map could hold just that.
std::vector<ImageEntry> entries_for(const MapSpec& map, const MapImage& image);
/// The most bytes that its image can have.
uint64_t largest_image(const MapSpec& map);
/// For each map that holds entries, what the cargo starts it with.
State initial_state(const Cargo& cargo);

/// Collects a map's entries, in any order.
class ImageMaker {
public:
    explicit ImageMaker(const MapSpec& map) : map_(map) {}

    void operator()(Bytes key, Bytes value);
    MapImage finish() const;

private:
    const MapSpec& map_;
    Blob entries_;
};

/// `map` is a `Map` or a `KernelMap`.
MapImage image_in(auto&& map) {
    ImageMaker maker(map.spec());
    map.for_each(std::ref(maker));
    return maker.finish();
}

/// `map` is as it was made. Throws an `Error` if it cannot hold the image.
void fill_map(Map& map, const MapImage& image);
/// Fresh maps, but for those in `state`, which hold that and nothing else. Throws an `Error` if one cannot.
std::shared_ptr<MapStore> maps_holding(std::shared_ptr<const Maps> specs, const State& state);
/// Sets the allowance in the ledger of maps that no program has used yet.
void set_allowance(MapStore& maps, MapIndex ledger, uint64_t allowance);

/// The entries of `now` that `before` lacks, or has another value for.
MapImage changes_in(const MapSpec& map, const MapImage& now, const MapImage& before);
/// With the entries of `more` too, as far as there is room for new keys. Where both have a key, `numbers` are combined,
/// or if that is null, the new value replaces the old.
MapImage joined(const MapSpec& map, const MapImage& image, const MapImage& more,
                const std::vector<Field>* numbers = nullptr);
/// Takes a later value into `value`, by each number's rule. Sums wrap, as they would in one map that both had used.
void combine(std::span<uint8_t> value, Bytes later, std::span<const Field> numbers);

bool is_zeros(Bytes bytes);

}  // namespace weir::agent
