#include "user/filter/syntax/relations.hpp"

#include <algorithm>

namespace weir::filter {
namespace {

struct Operator {
    std::string_view text;
    AluOp op;
    int precedence;
};

/// libpcap's grammar gives `%` and `^` no precedence. Each takes the nearest operand on its left, and all on its right.
constexpr int unranked = 0;
constexpr Operator operators[] = {
    {"|", AluOp::bit_or, 1},     {"&", AluOp::bit_and, 2},
    {"<<", AluOp::lsh, 3},       {">>", AluOp::rsh, 3},
    {"+", AluOp::add, 4},        {"-", AluOp::sub, 4},
    {"*", AluOp::mul, 5},        {"/", AluOp::div, 5},
    {"%", AluOp::mod, unranked}, {"^", AluOp::bit_xor, unranked},
};

struct Comparator {
    std::string_view text;
    Condition condition;
};

constexpr Comparator comparators[] = {{"=", Condition::eq}, {"==", Condition::eq}, {"!=", Condition::ne},
                                      {">", Condition::gt}, {">=", Condition::ge}, {"<", Condition::lt},
                                      {"<=", Condition::le}};

template <class Row, size_t n>
const Row* row_for(const Row (&table)[n], const Token& token) {
    if (token.kind != Token::Kind::symbol) return nullptr;
    const Row* const row = std::ranges::find(table, token.text, &Row::text);
    return row == std::end(table) ? nullptr : row;
}

bool is_foreign_load(const Arithmetic& part) {
    const Keyword* const header = part.header;
    return header && (header->role == Keyword::Role::protocol || header->text == "ah" || header->text == "esp");
}

class RelationParser {
public:
    explicit RelationParser(Tokens& tokens) : tokens_(tokens) {}

    Relation relation() {
        Relation result{};
        result.sides.push_back(arithmetic());
        const Comparator* const comparator = row_for(comparators, tokens_.peek());
        if (!comparator) tokens_.fail_expecting("a comparison", "compare the value, as in: tcp[13] & 2 != 0");
        tokens_.take();
        result.condition = comparator->condition;
        result.sides.push_back(arithmetic());
        return result;
    }

private:
    Arithmetic arithmetic(int least_precedence = 1) {
        Arithmetic left = operand();
        for (const Operator* next; (next = row_for(operators, tokens_.peek())) && next->precedence >= least_precedence;)
            left = apply(std::move(left), *next);
        return left;
    }

    Arithmetic operand() {
        const Nesting nesting(tokens_, depth_);
        if (tokens_.take("-")) return operation(AluOp::mul, operand(), {.number = -1U});
        Arithmetic left = primary();
        const Operator* const next = row_for(operators, tokens_.peek());
        return next && next->precedence == unranked ? apply(std::move(left), *next) : std::move(left);
    }

    Arithmetic apply(Arithmetic left, const Operator& binary) {
        tokens_.take();
        const size_t first = tokens_.position();
        Arithmetic right = arithmetic(binary.precedence + 1);
        if (right.kind == Arithmetic::Kind::number) {
            if (is_division(binary.op) && right.number == 0)
                tokens_.fail(tokens_.text_since(first), "division by zero", "divide by another number");
            if ((binary.op == AluOp::lsh || binary.op == AluOp::rsh) && right.number > 31)
                tokens_.fail(tokens_.text_since(first), "shift by more than 31 bits", "values have 32 bits");
        }
        return operation(binary.op, std::move(left), std::move(right));
    }

    Arithmetic operation(AluOp op, Arithmetic left, Arithmetic right) const {
        Arithmetic result{
            .kind = Arithmetic::Kind::operation, .op = op, .depth = 1 + std::max(left.depth, right.depth)};
        Nesting::check(tokens_, result.depth);
        result.operands.push_back(std::move(left));
        result.operands.push_back(std::move(right));
        return result;
    }

    Arithmetic primary() {
        const Token& token = tokens_.peek();
        if (token.keyword && token.keyword->is_protocol()) return header_load();
        if (tokens_.take("(")) {
            Arithmetic inner = arithmetic();
            tokens_.expect(")", "only arithmetic can stand in these parentheses");
            return inner;
        }
        if (!token.number() && !token.is(Keyword::Role::length))
            tokens_.fail_expecting("a number", token.text.find('-') != token.text.npos
                                                   ? "put spaces round a minus sign"
                                                   : "write a whole number below 2^32, len, or a field such as ip[8]");
        tokens_.take();
        return token.number() ? Arithmetic{.number = *token.number()} : Arithmetic{Arithmetic::Kind::length};
    }

    Arithmetic header_load() {
        Arithmetic load{.kind = Arithmetic::Kind::load, .number = 1, .header = tokens_.take().keyword};
        tokens_.expect("[", "name a field by its offset, as in: ip[8]");
        load.depth = 1 + load.operands.emplace_back(arithmetic()).depth;
        if (tokens_.take(":")) {
            load.number = tokens_.peek().number().value_or(0);
            if (load.number != 1 && load.number != 2 && load.number != 4)
                tokens_.fail(tokens_.peek().text, "data size must be 1, 2, or 4", "test a longer field in parts");
            tokens_.take();
        }
        tokens_.expect("]", "close the brackets");
        return load;
    }

    Tokens& tokens_;
    uint32_t depth_ = 0;
};

}  // namespace

bool starts_relation(const Tokens& tokens) {
    const auto continues = [](const Token& next) { return row_for(operators, next) || row_for(comparators, next); };
    const Token& first = tokens.peek();
    if (first.is("(")) return continues(tokens.at(first.partner + 1));
    if (first.keyword && first.keyword->is_protocol()) return tokens.peek(1).is("[");
    return first.is("-") || first.is(Keyword::Role::length) || (continues(tokens.peek(1)) && first.number());
}

Clause parse_relation(Tokens& tokens) {
    const size_t first = tokens.position();
    Relation relation = RelationParser(tokens).relation();
    Clause clause{Foreign{}, tokens.text_since(first), tokens.words_since(first)};
    clause.divides = relation.contains(may_divide_by_zero);
    if (!relation.contains(is_foreign_load)) clause.form = std::move(relation);
    return clause;
}

}  // namespace weir::filter
