#include "user/object/object.hpp"

#include "user/object/annotations.hpp"
#include "user/object/global_data.hpp"
#include "user/object/hooks.hpp"
#include "user/object/link.hpp"

namespace weir {

Object read_object(Bytes bytes, std::string_view file, const ObjectOptions& options) {
    using namespace object;
    const ElfFile elf(bytes, file);
    Object result;
    if (const Section* licence = elf.find_section("license")) result.licence = displayed(text_of(licence->bytes));
    if (const Section* btf = elf.find_section(".BTF"))
        result.types = std::make_shared<const Types>(btf->bytes, elf.sections(), file);
    const Types* types = result.types.get();

    Routines routines(elf);
    std::shared_ptr<const std::vector<SourceLine>> sources;
    if (const Section* annotations = elf.find_section(".BTF.ext")) {
        // Going on without it would skip the CO-RE relocations.
        if (!types) damaged(file, "it has .BTF.ext but no .BTF");
        sources = std::make_shared<const std::vector<SourceLine>>(annotate(routines, elf, *annotations, *types));
    }

    MapTable table = read_maps(elf, types, routines);
    for (const std::string& setting : options.settings) apply_setting(table.maps, types, setting, file);
    relocate(routines, elf, table);
    result.maps = std::make_shared<const Maps>(std::move(table.maps));

    result.programs = link_programs(routines.all(), file);
    assign_hooks(result.programs, types, options.hook);
    for (Object::Entry& entry : result.programs) {
        entry.program.maps = result.maps;
        entry.program.sources = sources;
    }
    return result;
}

}  // namespace weir
