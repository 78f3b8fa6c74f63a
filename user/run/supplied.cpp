#include "user/run/supplied.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "vm/base/digits.hpp"
#include "vm/base/error.hpp"
#include "vm/program/helper.hpp"

namespace weir {
namespace {

constexpr std::string_view usage = "write NAME=RESULT, or NAME=RESULT:HEX with the bytes that the helper fills in";

template <class Number>
Number number_in(std::string_view text, int base, std::string_view place) {
    if (const auto number = whole_number<Number>(text, base)) return *number;
    throw Error(place, fmt::format("\"{}\" is not a number", text), usage);
}

void check_name(std::string_view name, std::string_view place) {
    std::vector<std::string_view> names;
    for (const Helper& helper : all_helpers())
        if (helper.traits & Helper::needs_stack) names.push_back(helper.name);
    if (std::ranges::count(names, name) == 0)
        throw Error(place, "that is not a helper which needs a network stack",
                    fmt::format("those are {}", fmt::join(names, ", ")));
}

RunOptions::Supplied answer_in(std::string_view text, std::string_view place) {
    const std::string_view result = text.substr(0, text.find(':'));
    const std::string_view hex = text.substr(std::min(result.size() + 1, text.size()));
    if (hex.size() % 2 != 0) throw Error(place, "there is an odd number of hex digits", usage);
    RunOptions::Supplied answer;
    answer.result = result.starts_with("0x") ? static_cast<int64_t>(number_in<uint64_t>(result.substr(2), 16, place))
                                             : number_in<int64_t>(result, 10, place);
    for (size_t i = 0; i < hex.size(); i += 2) answer.output.push_back(number_in<uint8_t>(hex.substr(i, 2), 16, place));
    return answer;
}

}  // namespace

decltype(RunOptions::supplied) supplied_results(std::span<const std::string> settings) {
    decltype(RunOptions::supplied) supplied;
    for (std::string_view setting : settings) {
        const std::string place = fmt::format("helper {}", setting);
        if (setting.starts_with("bpf_")) setting.remove_prefix(4);
        const size_t equals = setting.find('=');
        if (equals == setting.npos) throw Error(place, "there is no result", usage);
        check_name(setting.substr(0, equals), place);
        supplied[std::string(setting.substr(0, equals))] = answer_in(setting.substr(equals + 1), place);
    }
    return supplied;
}

void require_answers(std::span<const Verified> programs, const RunOptions& options, std::string_view option) {
    for (const Verified& program : programs)
        for (const Instruction& instruction : program.code())
            if (const Helper* helper = helper_called(instruction);
                helper && helper->traits & Helper::needs_stack && !options.supplied.contains(helper->name))
                throw Error(
                    fmt::format("bpf_{}", helper->name),
                    "a program that reads secrets may call this helper, which only a real network stack can answer",
                    fmt::format("supply its result with {}", option));
}

}  // namespace weir
