#include "user/agent/state.hpp"

#include <algorithm>

#include "vm/base/error.hpp"

namespace weir::agent {

Field::Number Field::read(Bytes value) const {
    const unsigned spare = 64 - 8 * size;
    uint64_t word = 0;
    std::memcpy(&word, &value[offset], size);
    word = is_big_endian ? swap_bytes(word) : word << spare;
    return is_signed ? Number{static_cast<int64_t>(word) >> spare} : Number{word >> spare};
}

void Field::write(std::span<uint8_t> value, Number number) const {
    const Number end = Number{1} << (8 * size - is_signed);
    auto word = static_cast<uint64_t>(std::clamp(number, is_signed ? -end : 0, end - 1));
    if (is_big_endian) word = swap_bytes(word << (64 - 8 * size));
    std::memcpy(&value[offset], &word, size);
}

Field::Number Field::merged(Number earlier, Number later) const {
    switch (merge) {
    case Merge::sum: return earlier + later;
    case Merge::min: return std::min(earlier, later);
    case Merge::max: return std::max(earlier, later);
    case Merge::first: return earlier;
    case Merge::latest: return later;
    case Merge::bits: return earlier | later;
    }
    std::abort();
}

void MapTerms::check(const wire::Reader& reader) const {
    uint64_t end = 0;
    for (const Field& field : numbers) {
        reader.require(std::has_single_bit(field.size) && field.size <= 8 && field.offset >= end,
                       "a map's fields overlap, or are of no usual size");
        end = uint64_t{field.offset} + field.size;
    }
    reader.require(end <= value_size, "a field lies outside its map's values");
}

std::vector<ImageEntry> entries_in(const MapImage& image, const MapTerms& terms) {
    if (!image.empty() && (terms.entry_size() == 0 || image.size() % terms.entry_size() != 0))
        throw Error("map " + terms.name, "its contents are not whole entries");
    std::vector<ImageEntry> entries;
    for (Bytes rest = image; !rest.empty(); rest = rest.subspan(terms.entry_size())) {
        const ImageEntry entry{rest.first(terms.key_size), rest.subspan(terms.key_size, terms.value_size)};
        if (terms.key_size != 0 && !entries.empty() && !precedes(entries.back().key, entry.key))
            throw Error("map " + terms.name, "its keys are repeated or out of order");
        entries.push_back(entry);
    }
    return entries;
}

MapImage image_of(std::vector<ImageEntry> entries) {
    std::ranges::stable_sort(entries, precedes, &ImageEntry::key);
    MapImage image;
    for (const auto& [key, value] : entries)
        for (const Bytes part : {key, value}) image.insert(image.end(), part.begin(), part.end());
    return image;
}

}  // namespace weir::agent
