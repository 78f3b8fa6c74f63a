#include "user/run/assertions.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "user/object/assertion_records.hpp"
#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

std::vector<AssertionRecord> records_in(const MapContents& map) {
    if (!holds_assertions(map.spec->name) || map.entries.empty()) return {};
    return assertion_records(map.entries.front().value, map.entries.front().value);
}

nlohmann::ordered_json json_of_record(const AssertionRecord& record) {
    using Json = nlohmann::ordered_json;
    Json json = {{"kind", assertion_kinds[record.kind]}, {"file", record.file}, {"line", record.line}};
    if (record.is_probe())
        json.update({{"count", record.count}, {"first_ns", record.first_ns}, {"last_ns", record.last_ns}});
    else
        json.update({{"condition", record.condition}, {"failures", record.count}});
    json["values"] = Json::object();
    for (const auto& [name, bits, is_signed] : record.values)
        json["values"][name] = is_signed ? Json(static_cast<int64_t>(bits)) : Json(bits);
    return json;
}

}  // namespace

uint64_t hash_of_code(std::span<const Verified> programs) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const Verified& program : programs)
        for (const std::byte byte : std::as_bytes(std::span(program.program().slots)))
            hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    return hash;
}

std::string assertion_table(const MapContents& map) {
    std::vector<TableRow> rows{{"at", "kind", "condition", "outcome"}};
    for (const AssertionRecord& record : records_in(map))
        rows.push_back({record.place(), std::string(assertion_kinds[record.kind]), record.condition, record.outcome()});
    return fmt::format("{}:\n{}", printable(map.spec->name), as_table(rows));
}

void add_assertions(nlohmann::ordered_json& json, const Report& report) {
    for (const MapContents& map : report.maps) {
        for (const AssertionRecord& record : records_in(map)) {
            json["code"] = fmt::format("{:016x}", report.code);
            json["assertions"].push_back(json_of_record(record));
        }
    }
}

std::string code_line(const Report& report) {
    const auto has_probe = [](const MapContents& map) {
        return std::ranges::any_of(records_in(map), &AssertionRecord::is_probe);
    };
    return std::ranges::any_of(report.maps, has_probe) ? fmt::format("code: {:016x}\n", report.code) : "";
}

}  // namespace weir
