#include "user/object/assertion_records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "vm/base/error.hpp"

namespace weir {
namespace {

/// `struct weir_record`.
struct RecordHead {
    uint16_t size;
    uint8_t kind;
    uint8_t signs;
    uint32_t line;
    uint64_t count, first_ns, last_ns;
    std::array<uint64_t, 4> values;
};

std::string_view take_string(std::string_view& strings) {
    const std::string_view first = strings.substr(0, strings.find('\0'));
    strings.remove_prefix(std::min(first.size() + 1, strings.size()));
    return first;
}

/// Up to the next comma, as the preprocessor would divide arguments.
std::string_view take_argument(std::string_view& list) {
    size_t end = 0;
    for (int depth = 0; end < list.size() && (depth > 0 || list[end] != ','); ++end)
        depth += (list[end] == '(') - (list[end] == ')');
    const std::string_view first = list.substr(0, end);
    list.remove_prefix(std::min(list.find_first_not_of(' ', end + 1), list.size()));
    return first;
}

AssertionRecord record_from(const RecordHead& declared, std::string_view strings, const RecordHead& now) {
    AssertionRecord record{.kind = declared.kind,
                           .file = printable(take_string(strings)),
                           .line = declared.line,
                           .condition = printable(take_string(strings)),
                           .count = now.count,
                           .first_ns = now.first_ns,
                           .last_ns = now.last_ns};
    std::string_view names = take_string(strings);
    for (size_t index = 0; index < now.values.size() && !names.empty() && now.count != 0; ++index)
        record.values.push_back(
            {printable(take_argument(names)), now.values[index], (declared.signs >> index & 1) != 0});
    return record;
}

}  // namespace

std::string AssertionRecord::outcome() const {
    if (count == 0) return is_probe() ? "never reached" : "held";
    std::string text = (is_probe() ? "reached " : "failed ") + (count == 1 ? "once" : fmt::format("{} times", count));
    if (is_probe() && last_ns > first_ns) text += fmt::format(" over at least {:.3g} s", (last_ns - first_ns) / 1e9);
    if (!values.empty()) text += count == 1 ? ", with" : is_probe() ? ", last with" : ", first with";
    for (const auto& [name, bits, is_signed] : values)
        text += is_signed ? fmt::format(" {}={}", name, static_cast<int64_t>(bits)) : fmt::format(" {}={}", name, bits);
    return text;
}

bool holds_assertions(std::string_view map_name) {
    // A pipeline puts the stage's name first.
    return map_name.ends_with(".data.assertions") || map_name.ends_with(".data.secret_assertions");
}

std::vector<AssertionRecord> assertion_records(Bytes declared, Bytes value) {
    std::vector<AssertionRecord> records;
    for (size_t at = 0, end = std::min(declared.size(), value.size()); at + sizeof(RecordHead) <= end;) {
        const auto head = load<RecordHead>(&declared[at]);
        if (head.size <= sizeof head || head.size > end - at || head.kind >= assertion_kinds.size()) break;
        const std::string_view strings(reinterpret_cast<const char*>(&declared[at + sizeof head]),
                                       head.size - sizeof head);
        records.push_back(record_from(head, strings, load<RecordHead>(&value[at])));
        at += head.size;
    }
    std::ranges::stable_sort(records, {}, [](const AssertionRecord& one) { return std::tie(one.file, one.line); });
    return records;
}

}  // namespace weir
