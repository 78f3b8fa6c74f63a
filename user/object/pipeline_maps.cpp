#include "user/object/pipeline_maps.hpp"

#include <bpf/btf.h>
#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "user/object/bare_types.hpp"
#include "user/object/map_match.hpp"
#include "vm/base/error.hpp"

namespace weir::object {
namespace {

class MapMerger {
public:
    MapMerger() {
        if (!types_) throw std::bad_alloc();
    }

    Renumbering add(const ProgramFile& file) {
        Renumbering numbers{.type_shift = add_types(file)};
        const std::string label = new_label(file);
        const MapIndex first_new = maps_.size();
        for (const MapSpec& map : *file.object.maps) {
            const auto known = map.is_global_data ? declared_.end() : declared_.find(map.name);
            if (known != declared_.end()) share(known->second, {&map, file.object.types.get(), file.name}, numbers);
            numbers.maps.push_back(known != declared_.end() ? known->second.index : add_map(map, file, numbers, label));
        }
        for (MapSpec& map : std::span(maps_).subspan(first_new))
            if (map.inner) map.inner = numbers.maps[*map.inner];
        return numbers;
    }

    void finish(Object& whole, std::string_view name) {
        std::set<std::string_view> names;
        for (const MapSpec& map : maps_)
            if (!names.insert(map.name).second) throw Error(name, "it has two maps named " + map.name, "rename one");
        if (btf__type_cnt(types_.get()) > 1) {
            uint32_t size = 0;
            const auto* bytes = static_cast<const uint8_t*>(btf__raw_data(types_.get(), &size));
            whole.types = types_from_btf({bytes, size}, maps_, name);
        }
        whole.maps = std::make_shared<const Maps>(std::move(maps_));
    }

private:
    using OwnedBtf = std::unique_ptr<btf, decltype(&btf__free)>;

    struct Declaration {
        DeclaredMap map;
        MapIndex index;
    };

    /// `Types` has checked every id and name that libbpf follows here.
    TypeId add_types(const ProgramFile& file) {
        const TypeId shift = btf__type_cnt(types_.get()) - 1;
        if (!file.object.types) return shift;
        const Bytes bytes = file.object.types->btf();
        const OwnedBtf own(btf__new(bytes.data(), bytes.size()), btf__free);
        if (!own || btf__add_btf(types_.get(), own.get()) < 0) throw Error(file.name, "its BTF is damaged");
        return shift;
    }

    /// The file's stem, made fit for a section's name and unlike any other stage's.
    std::string new_label(const ProgramFile& file) {
        std::string stem = std::filesystem::path(file.name).stem().string().substr(0, 64);
        std::ranges::replace_if(stem, [](unsigned char c) { return !std::isalnum(c); }, '_');
        std::string label = stem;
        for (unsigned copy = 2; !labels_.insert(label).second; ++copy) label = fmt::format("{}_{}", stem, copy);
        return label;
    }

    MapIndex add_map(const MapSpec& own, const ProgramFile& file, const Renumbering& numbers,
                     const std::string& label) {
        const MapIndex index = maps_.size();
        MapSpec& map = maps_.emplace_back(own);
        map.key_type = numbers.type(own.key_type);
        map.value_type = numbers.type(own.value_type);
        if (map.type == BPF_MAP_TYPE_PROG_ARRAY) map.members.clear();  // No stage may make a tail call.
        if (map.is_global_data)
            rename_section(map, label + (own.name.starts_with('.') ? "" : ".") + own.name);
        else
            declared_.emplace(own.name, Declaration{{&own, file.object.types.get(), file.name}, index});
        return index;
    }

    void rename_section(MapSpec& map, std::string name) {
        map.name = std::move(name);
        if (map.value_type == 0) return;
        const int offset = btf__add_str(types_.get(), map.name.c_str());
        if (offset < 0) throw std::bad_alloc();
        const_cast<btf_type*>(btf__type_by_id(types_.get(), map.value_type))->name_off = offset;
    }

    /// The first stage to give types is the one that later stages are held to.
    void share(Declaration& known, const DeclaredMap& again, const Renumbering& numbers) {
        if (known.map.spec->inner || again.spec->inner || known.map.spec->is_template || again.spec->is_template)
            throw Error(again.file, fmt::format("{} is a map of maps, which stages cannot share", again.spec->name),
                        "rename it");
        check_match(known.map, again);
        MapSpec& map = maps_[known.index];
        if (map.value_type != 0 || again.spec->value_type == 0) return;
        map.key_type = numbers.type(again.spec->key_type);
        map.value_type = numbers.type(again.spec->value_type);
        known.map = again;
    }

    OwnedBtf types_{btf__new_empty(), btf__free};
    Maps maps_;
    std::map<std::string, Declaration> declared_;
    std::set<std::string> labels_;
};

}  // namespace

std::vector<Renumbering> merge_maps(std::span<const Stage> stages, Object& whole, std::string_view name) {
    MapMerger merger;
    std::vector<Renumbering> numbers;
    for (const Stage& stage : stages) numbers.push_back(merger.add(stage.file));
    merger.finish(whole, name);
    return numbers;
}

}  // namespace weir::object
