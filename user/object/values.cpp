#include "user/object/values.hpp"

#include <linux/bpf.h>

namespace weir {
namespace {

/// Keeps the type only if it describes those bytes, in a number of parts that is in proportion to them.
ValueFormat format_of(const Types* types, TypeId type, uint32_t size, std::string name, std::string_view hint) {
    const bool fits =
        types && (*types)[type].size == size && (*types)[type].parts < std::min(1024 + 32ULL * size, 0ULL + UINT32_MAX);
    return {types, fits ? type : 0, size, std::move(name), std::string(hint)};
}

}  // namespace

ValueFormat key_format(const Types* types, const MapSpec& map) {
    // A table is often named for what it is keyed by, but an array's key is only an index.
    const bool is_table = map.type == BPF_MAP_TYPE_HASH || map.type == BPF_MAP_TYPE_PERCPU_HASH ||
                          map.type == BPF_MAP_TYPE_LRU_HASH || map.type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
    return format_of(types, map.key_type, map.key_size, map.name + ".key", is_table ? map.name : "");
}

ValueFormat value_format(const Types* types, const MapSpec& map) {
    return format_of(types, map.value_type, map.value_size, map.name + ".value", "");
}

ValueFormat variable_format(const Types& types, const Member& variable) {
    return format_of(&types, variable.type, types[variable.type].size, std::string(variable.name), variable.name);
}

}  // namespace weir
