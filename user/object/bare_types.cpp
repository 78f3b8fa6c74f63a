#include "user/object/bare_types.hpp"

#include "user/object/elf.hpp"

namespace weir {

std::shared_ptr<const Types> types_from_btf(Bytes btf, const Maps& maps, std::string_view origin) {
    std::vector<object::Section> sections;
    for (const MapSpec& map : maps)
        if (map.is_global_data)
            sections.push_back({.index = static_cast<uint32_t>(sections.size()),
                                .name = object::text_of(bytes_of(map.name)),  // Cut as BTF's names are.
                                .size = map.value_size});
    return std::make_shared<const Types>(btf, sections, origin);
}

}  // namespace weir
