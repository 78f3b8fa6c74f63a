#include "user/agent/answer/merge.hpp"

#include <algorithm>

namespace weir::agent {
namespace {

Field::Number merged_number(const Field& field, std::span<const ImageEntry> entries) {
    Field::Number total = field.read(entries.front().value);
    for (const ImageEntry& entry : entries.subspan(1)) total = field.merged(total, field.read(entry.value));
    return total;
}

}  // namespace

MapImage merge_images(const MapTerms& terms, const std::vector<const MapImage*>& images) {
    std::vector<ImageEntry> all;
    for (const MapImage* image : images) std::ranges::copy(entries_in(*image, terms), std::back_inserter(all));
    MapImage sorted = image_of(std::move(all));
    if (terms.key_size == 0) return sorted;

    MapImage merged;
    std::vector<ImageEntry> same;
    for (Bytes rest = sorted; !rest.empty(); same.clear()) {
        const Bytes first = rest.first(terms.entry_size());
        const Bytes key = first.first(terms.key_size);
        for (; !rest.empty() && std::ranges::equal(rest.first(key.size()), key); rest = rest.subspan(first.size()))
            same.push_back({key, rest.subspan(key.size(), terms.value_size)});
        merged.insert(merged.end(), first.begin(), first.end());
        for (const Field& field : terms.numbers)
            field.write(std::span(merged).last(terms.value_size), merged_number(field, same));
    }
    return merged;
}

}  // namespace weir::agent
