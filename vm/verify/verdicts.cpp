#include "vm/verify/verdicts.hpp"

#include <algorithm>
#include <ranges>

#include "vm/verify/arithmetic.hpp"

namespace weir {

std::optional<ForbiddenVerdict> forbidden_verdict(const Hook& hook, const Number& verdict, Actions allowed) {
    if (allowed == any_action) return std::nullopt;
    // The kernel reads only the low half.
    const Number low = arithmetic::truncate(verdict, 32);
    const Number extended = arithmetic::extend_sign(verdict, 32);
    for (const Hook::Verdict& named : hook.verdicts)
        if (!(allowed & named.action) && !meet(low, Number::exactly(named.value)).is_empty() &&
            !meet(extended, Number::exactly(sign_extend(named.value, 4))).is_empty())
            return ForbiddenVerdict{std::string(named.name), named.action};

    const auto is_named = [&](uint64_t value) {
        return std::ranges::count(hook.verdicts, value, &Hook::Verdict::value) != 0;
    };
    if (allowed & hook.unnamed_verdicts ||
        std::ranges::all_of(std::views::iota(low.range.low, low.range.high + 1), is_named))
        return std::nullopt;
    return ForbiddenVerdict{describe(Value::of(low)), hook.unnamed_verdicts};
}

}  // namespace weir
