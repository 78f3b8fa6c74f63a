// Assertions over maps: their text, as owners type it, and their compiled form, as strangers send it.
#include <fmt/core.h>
#include <linux/bpf.h>

#include "tools/fuzz/target.hpp"
#include "user/agent/assertions/assertions.hpp"
#include "user/object/assertion_records.hpp"

namespace weir::fuzz {
namespace formulas {
namespace {

using agent::Circumstances;
using agent::decode;
using agent::encode;
using agent::Formula;
using agent::MapImage;
using agent::MapTerms;
using agent::State;

/// The flow counter, with an untyped array besides.
struct World {
    Object object;
    std::vector<MapTerms> terms;

    World() {
        for (const Octets& sample : sample_objects())
            if (Object read = read_object(sample, "sample"); read.programs.front().program.name == "count_flows")
                object = std::move(read);
        Maps maps = *object.maps;
        maps.push_back({"sizes", BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(uint64_t), 100});
        for (const MapSpec& map : maps)
            terms.push_back({.name = map.name, .key_size = map.key_size, .value_size = map.value_size});
        object.maps = std::make_shared<const Maps>(std::move(maps));
    }
};

const World& world() {
    static const World only;
    return only;
}

agent::State awkward_state(Random& random) {
    agent::State state;
    for (uint32_t index = 0; const MapTerms& map : world().terms) {
        MapImage& image = state[index++];
        for (uint8_t key = 0; random.percent(70) && key < 20; key += random.between(1, 2)) {
            Octets entry(map.entry_size());
            fill_awkwardly(entry, random);
            entry.front() = key;
            image.insert(image.end(), entry.begin(), entry.end());
        }
    }
    return state;
}

struct Received {
    Formula formula;
    WEIR_FIELDS(formula)

    void check(const agent::wire::Reader& reader) const { check_formula(formula, world().terms, reader); }
};

void exercise(const Formula& formula, Random random) {
    const agent::State now = awkward_state(random), before = awkward_state(random);
    const agent::Circumstances circumstances{awkward_number(random), awkward_number(random), awkward_number(random)};
    const auto evaluation = evaluate(formula, {world().terms, now, before, circumstances});
    require(evaluation.has_value(), "a formula finds a map unknown that is there");
    readings_text(formula, *evaluation, circumstances);
}

Formula compiled(std::string_view text) { return compile_formula(text, "input", world().object, world().terms); }

bool run_text(Bytes input) {
    Formula formula;
    if (!accepts([&] { formula = compiled(text_of(input)); })) return false;
    exercise(decode<Received>(encode(formula), "what the compiler made").formula, Random(input.size()));
    return true;
}

bool run_code(Bytes input) {
    for (const AssertionRecord& record : assertion_records(input, input))
        require_printable(record.place() + record.condition + record.outcome());
    Received received;
    if (!accepts([&] { received = decode<Received>(input, "input"); })) return false;
    exercise(received.formula, Random(input.size()));
    return true;
}

/// `map` is that whose entry it is about, or empty.
std::string expression(Random& random, unsigned depth, std::string_view map = {}) {
    const auto inner = [&](std::string_view of) { return expression(random, depth - 1, of); };
    if (depth == 0 || random.percent(15)) {
        if (random.percent(30)) return std::to_string(awkward_number(random));
        if (map == "flows") return one_of(random, {"packets", "bytes", "key.src_port", "key.dst.in6_u.u6_addr8[15]"});
        if (map == "sizes") return one_of(random, {"key", "value"});
        return one_of(random, {"uncounted", "visit.runs", "10s", "count(flows)", "full(flows)", "checksum(sizes)"});
    }
    if (random.percent(20)) return one_of(random, {"old(", "(-1 * ", "(not "}) + inner(map) + ")";
    if (map.empty() && random.percent(40)) {
        const std::string_view of = one_of(random, {"flows", "sizes"});
        const char* const function = one_of(random, {"sum", "min", "max", "count", "all", "any"});
        return fmt::format("{}({}: {})", function, of, inner(of));
    }
    const std::string left = inner(map);
    const char* const sign = one_of(random, {"+", "-", "*", "*", "/", "%", "&", "==", "<", ">=", "and", "unless"});
    return fmt::format("({} {} {})", left, sign, inner(map));
}

Octets generate_text(Random& random) { return octets_of(expression(random, 4)); }
Octets generate_code(Random& random) { return encode(compiled(expression(random, 3))); }

const Target text_target("formula", run_text, {generate_text});
const Target code_target("formula-code", run_code, {generate_code});

}  // namespace
}  // namespace formulas
}  // namespace weir::fuzz
