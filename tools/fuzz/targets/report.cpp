// Saved reports, and keys and values as people type them. The first byte of an input picks an object.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/fuzz/target.hpp"
#include "user/object/object.hpp"
#include "user/object/values.hpp"
#include "user/run/saved_report.hpp"

namespace weir::fuzz {
namespace {

const Object& sample_object(uint8_t choice) {
    static const std::vector<Object> objects = [] {
        std::vector<Object> all;
        for (const Octets& bytes : sample_objects()) all.push_back(read_object(bytes, "sample"));
        return all;
    }();
    return objects[choice % objects.size()];
}

/// The keys and values of all the samples that are small enough to type.
const ValueFormat& sample_format(uint8_t choice) {
    static const std::vector<ValueFormat> formats = [] {
        std::vector<ValueFormat> all;
        for (size_t index = 0; index < sample_objects().size(); ++index)
            for (const Object& object = sample_object(index); const MapSpec& map : *object.maps)
                for (const Types* types : {object.types.get(), static_cast<const Types*>(nullptr)})
                    for (const ValueFormat& format : {key_format(types, map), value_format(types, map)})
                        if (format.size > 0 && format.size <= 256) all.push_back(format);
        return all;
    }();
    return formats[choice % formats.size()];
}

std::string random_json(const ValueFormat& format, Random& random) {
    Octets bytes(format.size);
    fill_awkwardly(bytes, random);
    return compact(format.to_json(bytes));
}

Octets generate_report(Random& random) {
    const uint8_t choice = random.next();
    const Object& object = sample_object(choice);
    std::string maps;
    for (const MapSpec& map : *object.maps) {
        if (map.value_size == 0 || map.value_size > 256 || map.frozen || random.percent(30)) continue;
        const std::string key = is_array(map) ? "0" : random_json(key_format(object.types.get(), map), random);
        maps += fmt::format(R"({}"{}": [{{"key": {}, "value": {}}}])", maps.empty() ? "" : ", ", map.name, key,
                            random_json(value_format(object.types.get(), map), random));
    }
    return octets_of(
        fmt::format(R"({:c}{{"packets": 3, "verdicts": {{"XDP_PASS": 3}}, "maps": {{{}}}}})", char(choice), maps));
}

bool run_report(Bytes input) {
    if (input.empty()) return false;
    const Object& object = sample_object(input[0]);
    const MemoryFile file(input.subspan(1));
    return accepts([&] {
        const SavedReport saved(file.path(), object);
        Report empty{.hook = &xdp_hook, .types = object.types.get()};
        for (const MapSpec& map : *object.maps) empty.maps.push_back({&map});
        for (const std::string& line : saved.differences(empty)) require_printable(line);
        MapStore maps(object.maps);
        saved.preload(maps);
    });
}

Octets generate_value(Random& random) {
    const uint8_t choice = random.next();
    const auto typed = {"192.0.2.1", "2001:db8::1", "10.0.0.0/8", "02:00:00:00:00:01", "0x1f", "-1", "true"};
    return octets_of(char(choice) +
                     (random.percent(20) ? one_of(random, typed) : random_json(sample_format(choice), random)));
}

bool run_value(Bytes input) {
    if (input.empty()) return false;
    const ValueFormat& format = sample_format(input[0]);
    Octets bytes;
    if (!accepts([&] { bytes = format.from_text(text_of(input.subspan(1))); })) return false;
    require(bytes.size() == format.size, "a value is read at the wrong size");
    require_printable(format.to_text(bytes));
    const nlohmann::ordered_json json = format.to_json(bytes);
    require(format.to_json(format.from_json(json)) == json, "a value changes when it is written and read");
    return true;
}

const Target report_target("report", run_report, {generate_report, 16384});
const Target value_target("value", run_value, {generate_value});

}  // namespace
}  // namespace weir::fuzz
