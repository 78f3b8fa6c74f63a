#include "user/object/types.hpp"

#include <linux/btf.h>

#include "user/object/elf.hpp"

namespace weir {

using namespace object;

/// Reads each record once, for the table of types and for the kernel's copy.
class Types::Parser {
public:
    Parser(Types& result, std::span<const Section> sections, Reader records, std::string_view file)
        : result_(result), file_(file), records_(records), strings_(result.strings_, file, "BTF's strings") {
        for (const Section& section : sections) {
            sections_named_.emplace(section.name, &section);
            if (section.role == Section::Role::code) continue;
            for (const Symbol* symbol : section.symbols)
                variable_offsets_.emplace(std::pair(&section, symbol->name), symbol->location.offset);
        }
    }

    void parse() {
        result_.types_.emplace_back();
        // No member takes fewer bytes than this, so the types' spans stay valid.
        result_.members_.reserve(records_.rest().size() / sizeof(btf_param));
        while (!records_.empty()) add_type();
        for (TypeId id = 0; id < result_.count(); ++id) {
            check_id(id, result_[id].target);
            for (const Member& member : result_[id].members) check_id(id, member.type);
        }
        place_variables();
        heights_.resize(result_.count());
        for (TypeId id = 0; id < result_.count(); ++id) measure(id, 0);
    }

private:
    [[noreturn]] void fail(TypeId id, std::string_view cause) const { damaged(file_, "BTF type {} {}", id, cause); }
    [[noreturn]] void fail(std::string_view cause) const { fail(result_.count(), cause); }

    void check_id(TypeId user, TypeId id) const {
        if (id >= result_.count()) fail(user, "refers to a type that is missing");
    }

    template <class Record>
    void emit(const Record& record) {
        const auto* first = reinterpret_cast<const uint8_t*>(&record);
        result_.btf_.insert(result_.btf_.end(), first, first + sizeof record);
    }

    void add_type() {
        const Bytes start = records_.rest();
        const size_t first_member = result_.members_.size();
        const auto record = records_.read<btf_type>();
        BtfType type = read_type(record);
        type.name = strings_.string_at(record.name_off);
        const std::span members = std::span(result_.members_).subspan(first_member);
        type.members = members;

        const Bytes whole = start.first(start.size() - records_.rest().size());
        const Section* section = type.kind == BtfType::Kind::section ? section_named(type.name) : nullptr;
        if (section && section->size != 0) {
            size_section(type, record, *section, members);
        } else if (type.kind == BtfType::Kind::section || is_extern(record, whole)) {
            // The kernel refuses these, and ids must not shift, so each becomes a `void *`.
            type = {.kind = BtfType::Kind::pointer, .size = 8};
            emit(btf_type{.info = BTF_KIND_PTR << 24});
        } else {
            result_.btf_.insert(result_.btf_.end(), whole.begin(), whole.end());
        }
        result_.types_.push_back(type);
    }

    const Section* section_named(std::string_view name) const {
        const auto found = sections_named_.find(name);
        return found == sections_named_.end() ? nullptr : found->second;
    }

    static bool is_extern(const btf_type& record, Bytes whole) {
        if (BTF_INFO_KIND(record.info) == BTF_KIND_FUNC) return BTF_INFO_VLEN(record.info) == BTF_FUNC_EXTERN;
        return BTF_INFO_KIND(record.info) == BTF_KIND_VAR &&
               load<struct btf_var>(&whole[sizeof record]).linkage == BTF_VAR_GLOBAL_EXTERN;
    }

    BtfType read_type(const btf_type& record) {
        switch (BTF_INFO_KIND(record.info)) {
        case BTF_KIND_INT: return read_integer(record);
        case BTF_KIND_PTR: return {.kind = BtfType::Kind::pointer, .size = 8, .target = record.type};
        case BTF_KIND_ARRAY: {
            const auto array = records_.read<struct btf_array>();
            return {.kind = BtfType::Kind::array, .target = array.type, .count = array.nelems};
        }
        case BTF_KIND_STRUCT: return read_fields(record, BtfType::Kind::structure);
        case BTF_KIND_UNION: return read_fields(record, BtfType::Kind::union_);
        case BTF_KIND_ENUM:
        case BTF_KIND_ENUM64: return read_enumerators(record);
        case BTF_KIND_FWD: return {};
        case BTF_KIND_TYPEDEF:
        case BTF_KIND_VOLATILE:
        case BTF_KIND_CONST:
        case BTF_KIND_RESTRICT:
        case BTF_KIND_TYPE_TAG: return {.kind = BtfType::Kind::alias, .target = record.type};
        case BTF_KIND_FUNC: return {.kind = BtfType::Kind::function, .target = record.type};
        case BTF_KIND_FUNC_PROTO:
            read_members<btf_param>(record, [&](const btf_param& parameter) {
                return Member{strings_.string_at(parameter.name_off), parameter.type};
            });
            return {.kind = BtfType::Kind::prototype, .target = record.type};
        case BTF_KIND_VAR:
            records_.read<struct btf_var>();
            return {.kind = BtfType::Kind::variable, .target = record.type};
        case BTF_KIND_DATASEC:
            read_members<btf_var_secinfo>(record, [](const btf_var_secinfo& variable) {
                return Member{.type = variable.type, .bit_offset = variable.offset * 8ULL, .value = variable.size};
            });
            return {.kind = BtfType::Kind::section};
        case BTF_KIND_FLOAT: return {.kind = BtfType::Kind::floating, .size = record.size};
        case BTF_KIND_DECL_TAG: records_.read<struct btf_decl_tag>(); return {.target = record.type};
        default: fail("is of an unknown kind");
        }
    }

    template <class Record, class Convert>
    void read_members(const btf_type& record, const Convert& convert) {
        for (unsigned i = 0; i < BTF_INFO_VLEN(record.info); ++i)
            result_.members_.push_back(convert(records_.read<Record>()));
    }

    uint32_t number_size(const btf_type& record, uint32_t largest) const {
        if (!std::has_single_bit(record.size) || record.size > largest) fail("is a number of an impossible size");
        return record.size;
    }

    BtfType read_integer(const btf_type& record) {
        const unsigned encoding = BTF_INT_ENCODING(records_.read<uint32_t>());
        return {.kind = encoding & BTF_INT_BOOL ? BtfType::Kind::boolean : BtfType::Kind::integer,
                .is_signed = (encoding & BTF_INT_SIGNED) != 0,
                .size = number_size(record, 16)};
    }

    BtfType read_fields(const btf_type& record, BtfType::Kind kind) {
        const bool has_bit_fields = BTF_INFO_KFLAG(record.info);
        read_members<btf_member>(record, [&](const btf_member& field) {
            return Member{strings_.string_at(field.name_off), field.type,
                          has_bit_fields ? BTF_MEMBER_BITFIELD_SIZE(field.offset) : 0,
                          has_bit_fields ? BTF_MEMBER_BIT_OFFSET(field.offset) : field.offset};
        });
        return {.kind = kind, .size = record.size};
    }

    BtfType read_enumerators(const btf_type& record) {
        const bool is_signed = BTF_INFO_KFLAG(record.info);
        if (BTF_INFO_KIND(record.info) == BTF_KIND_ENUM)
            read_members<struct btf_enum>(record, [&](const struct btf_enum& entry) {
                const int64_t value = is_signed ? int64_t{entry.val} : static_cast<uint32_t>(entry.val);
                return Member{.name = strings_.string_at(entry.name_off), .value = static_cast<uint64_t>(value)};
            });
        else
            read_members<struct btf_enum64>(record, [&](const struct btf_enum64& entry) {
                return Member{.name = strings_.string_at(entry.name_off),
                              .value = uint64_t{entry.val_hi32} << 32 | entry.val_lo32};
            });
        return {.kind = BtfType::Kind::enumeration, .is_signed = is_signed, .size = number_size(record, 8)};
    }

    /// clang leaves a section's size and its variables' offsets to the ELF tables.
    void size_section(BtfType& type, btf_type record, const Section& section, std::span<Member> variables) {
        if (section.size > UINT32_MAX) fail("is a section of over 4 GiB");
        type.size = record.size = section.size;
        emit(record);
        result_.section_types_[section.index] = result_.count();
        sections_.push_back({&section, variables, result_.btf_.size()});
        result_.btf_.resize(result_.btf_.size() + variables.size() * sizeof(btf_var_secinfo));
    }

    /// Waits until every record is read, because a section may come before its variables.
    void place_variables() {
        for (auto [section, variables, position] : sections_) {
            for (Member& member : variables) {
                member.name = result_[member.type].name;
                if (const auto known = variable_offsets_.find({section, member.name}); known != variable_offsets_.end())
                    member.bit_offset = known->second * 8;
            }
            std::ranges::sort(variables, {}, [](const Member& it) { return std::pair(it.bit_offset, it.type); });
            for (Member& member : variables) {
                store(&result_.btf_[position],
                      btf_var_secinfo{member.type, static_cast<uint32_t>(member.bit_offset / 8),
                                      static_cast<uint32_t>(member.value)});
                position += sizeof(btf_var_secinfo);
                member.type = result_[member.type].target;
            }
        }
    }

    /// Works out `size` and `parts`, and returns how deep the type is. A cycle shows as too great a depth.
    unsigned measure(TypeId id, unsigned depth) {
        if (heights_[id] != 0) return heights_[id];
        if (depth == max_depth) fail(id, "holds itself, or is nested too deeply");
        BtfType& type = result_.types_[id];
        unsigned below = 0;
        uint64_t parts = 1;
        if (type.kind == BtfType::Kind::alias || type.kind == BtfType::Kind::array) {
            below = measure(type.target, depth + 1);
            const BtfType& target = result_[type.target];
            const uint64_t count = type.kind == BtfType::Kind::array ? type.count : 1;
            if (count * target.size > UINT32_MAX) fail(id, "is an array of over 4 GiB");
            type.size = count * target.size;
            parts = count * target.parts + (type.kind == BtfType::Kind::array);
        } else if (type.has_fields()) {
            for (const Member& field : type.members) {
                below = std::max(below, measure(field.type, depth + 1));
                check_field(id, field);
                parts += field.bit_size > 64 ? UINT32_MAX : result_[field.type].parts;
            }
        }
        if (below == max_depth) fail(id, "is nested too deeply");
        type.parts = std::min<uint64_t>(parts, UINT32_MAX);
        return heights_[id] = below + 1;
    }

    void check_field(TypeId id, const Member& field) const {
        const BtfType& type = result_.plain(field.type);
        const uint64_t bits = type.size * 8ULL;
        if (field.bit_size != 0 ? !type.is_number() || field.bit_size > bits : field.bit_offset % 8 != 0)
            fail(id, "has an impossible bit-field");
        if (field.bit_offset + (field.bit_size != 0 ? field.bit_size : bits) > result_[id].size * 8ULL)
            fail(id, "has a field that lies outside it");
    }

    struct PlacedSection {
        const Section* section;
        std::span<Member> variables;  ///< `value` holds the size that BTF gives each.
        size_t position;              ///< Of their records in the kernel's copy.
    };

    Types& result_;
    std::string_view file_;
    Reader records_;
    Reader strings_;
    std::map<std::string_view, const Section*> sections_named_;
    std::map<std::pair<const Section*, std::string_view>, uint64_t> variable_offsets_;
    std::vector<PlacedSection> sections_;
    std::vector<uint8_t> heights_;  ///< 0 until a type is measured.
};

Types::Types(Bytes btf, std::span<const Section> sections, std::string_view file) : section_types_(sections.size()) {
    const Reader whole(btf, file, ".BTF");
    auto header = Reader(whole).read<btf_header>();
    if (header.magic != BTF_MAGIC || header.version != BTF_VERSION || header.hdr_len < sizeof header)
        damaged(file, ".BTF does not start as BTF does");
    const Bytes strings = whole.slice(uint64_t{header.hdr_len} + header.str_off, header.str_len).rest();
    strings_.assign(strings.begin(), strings.end());

    btf_.reserve(btf.size());
    btf_.resize(sizeof header);
    Parser(*this, sections, whole.slice(uint64_t{header.hdr_len} + header.type_off, header.type_len), file).parse();

    header.hdr_len = sizeof header;
    header.type_off = 0;
    header.type_len = header.str_off = btf_.size() - sizeof header;
    store(btf_.data(), header);
    btf_.insert(btf_.end(), strings.begin(), strings.end());
}

}  // namespace weir
