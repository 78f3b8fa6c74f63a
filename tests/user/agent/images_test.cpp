// The kernel's maps go on changing while they are read.
#include "user/agent/images.hpp"

#include <linux/bpf.h>

#include "tests/support/test.hpp"

namespace weir::test {
namespace {

/// Each entry is a byte of key, unless the map has none, and a byte of value.
agent::MapImage image_from(const MapSpec& map, const std::vector<agent::Blob>& shown) {
    agent::ImageMaker maker(map);
    for (const Bytes entry : shown) maker(entry.first(map.key_size), entry.subspan(map.key_size));
    return maker.finish();
}

void an_image_always_fits_its_map() {
    const MapSpec table{"table", BPF_MAP_TYPE_LPM_TRIE, 1, 1, 3}, queue{"queue", BPF_MAP_TYPE_QUEUE, 0, 1, 3};
    expect(image_from(table, {{2, 7}, {1, 8}, {2, 9}}) == agent::Blob{1, 8, 2, 7}, "each key once");
    expect(image_from(table, {{4, 7}, {3, 7}, {2, 7}, {1, 7}}) == agent::Blob{2, 7, 3, 7, 4, 7}, "no more than fit");
    expect(image_from(queue, {{5}, {5}, {4}}) == agent::Blob{5, 5, 4}, "all of a queue, in order");
}

const Suite images_suite("agent images",
                         [] { return Cases{{"an image always fits its map", an_image_always_fits_its_map}}; });

}  // namespace
}  // namespace weir::test
