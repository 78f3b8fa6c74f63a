#include "user/object/annotations.hpp"

#include <linux/bpf.h>
#include <linux/btf.h>

#include <unordered_map>

#include "user/object/core.hpp"

namespace weir::object {
namespace {

/// Records can share long strings, so without a limit a small file could ask for gigabytes.
constexpr size_t max_source_bytes = 64 << 20;

struct Header {
    uint16_t magic;
    uint8_t version;
    uint8_t flags;
    uint32_t size;
};

/// Where one kind of record lies, counting from the header's end.
struct Extent {
    uint32_t offset;
    uint32_t size;
};

/// The kernel's `bpf_core_relo`, whose kind is an enum and so may not hold whatever a file does.
struct CoreRecord {
    uint32_t insn_off;
    TypeId root;
    uint32_t path;
    uint32_t kind;
};

class Annotator {
public:
    Annotator(Routines& routines, const ElfFile& elf, const Section& section, const Types& types)
        : routines_(routines),
          elf_(elf),
          types_(types),
          strings_(types.strings(), elf.file(), "BTF's strings"),
          body_(elf.reader(section)),
          extents_(body_) {
        const auto header = Reader(body_).read<Header>();
        if (header.magic != BTF_MAGIC || header.version != BTF_VERSION)
            damaged(elf.file(), "{} does not start as BTF does", section.name);
        extents_ = body_.take(header.size);
        extents_.read<Header>();
    }

    /// The header lists the three kinds in this order.
    std::vector<SourceLine> annotate() {
        read_types();
        read_lines();
        read_core_relocations();
        return std::move(sources_);
    }

private:
    /// Visits the records of the next kind. Older headers end before the last kind.
    template <class Record, class Visit>
    void for_each(const Visit& visit) {
        const Extent extent = extents_.empty() ? Extent{} : extents_.read<Extent>();
        if (extent.size == 0) return;
        Reader records = body_.slice(extent.offset, extent.size);
        const auto record_size = records.read<uint32_t>();
        while (!records.empty()) {
            const Section* section = elf_.find_section(strings_.string_at(records.read<uint32_t>()));
            for (auto count = records.read<uint32_t>(); count > 0; --count) {
                const auto record = records.take(record_size).template read<Record>();
                if (!section) continue;  // objcopy removes a section and leaves its records.
                visit(routines_.find({section->index, record.insn_off}), record);
            }
        }
    }

    TypeId checked(TypeId id) const {
        if (id >= types_.count()) damaged(elf_.file(), ".BTF.ext refers to type {}, which is missing", id);
        return id;
    }

    void read_types() {
        for_each<bpf_func_info>([&](Routines::Position at, const bpf_func_info& record) {
            if (types_[checked(record.type_id)].kind != BtfType::Kind::function)
                damaged(elf_.file(), ".BTF.ext takes type {} for a function", record.type_id);
            if (at.routine && at.pc == 0) at.routine->type = record.type_id;
        });
    }

    void read_lines() {
        for_each<bpf_line_info>([&](Routines::Position at, const bpf_line_info& record) {
            const uint32_t line = BPF_LINE_INFO_LINE_NUM(record.line_col);
            if (at.routine && line != 0)
                at.routine->origins[at.pc] = {0, line, BPF_LINE_INFO_LINE_COL(record.line_col), source_of(record)};
        });
        // A record holds until the next one.
        for (Routine& routine : routines_.all())
            for (size_t pc = 1; pc < routine.origins.size(); ++pc)
                if (routine.origins[pc].line == 0) routine.origins[pc] = routine.origins[pc - 1];
    }

    uint32_t source_of(const bpf_line_info& record) {
        const auto [found, is_new] =
            source_indices_.try_emplace(uint64_t{record.file_name_off} << 32 | record.line_off, sources_.size());
        if (is_new) {
            const SourceLine& source = sources_.emplace_back(SourceLine{
                displayed(strings_.string_at(record.file_name_off)), displayed(strings_.string_at(record.line_off))});
            source_bytes_ += source.file.size() + source.text.size();
            if (source_bytes_ > max_source_bytes)
                throw Error(elf_.file(), "has over 64 MiB of source lines", "split it into several objects");
        }
        return found->second;
    }

    void read_core_relocations() {
        std::map<Routine*, std::vector<CoreRelocation>> relocations;
        for_each<CoreRecord>([&](Routines::Position at, const CoreRecord& record) {
            if (!at.routine) damaged(elf_.file(), "a CO-RE relocation is not at an instruction");
            relocations[at.routine].push_back(
                {at.pc, checked(record.root), strings_.string_at(record.path), record.kind});
        });
        for (const auto& [routine, its_own] : relocations) relocate_core(*routine, its_own, types_, elf_.file());
    }

    Routines& routines_;
    const ElfFile& elf_;
    const Types& types_;
    Reader strings_;
    Reader body_;
    Reader extents_;
    std::vector<SourceLine> sources_;
    std::unordered_map<uint64_t, uint32_t> source_indices_;
    size_t source_bytes_ = 0;
};

}  // namespace

std::vector<SourceLine> annotate(Routines& routines, const ElfFile& elf, const Section& annotations,
                                 const Types& types) {
    return Annotator(routines, elf, annotations, types).annotate();
}

}  // namespace weir::object
