#include "user/filter/syntax/parser.hpp"

#include <fmt/core.h>

#include <utility>

#include "user/filter/limits.hpp"
#include "user/filter/syntax/addresses.hpp"
#include "user/filter/syntax/chains.hpp"
#include "user/filter/syntax/relations.hpp"
#include "user/filter/syntax/values.hpp"

namespace weir::filter {
namespace {

constexpr uint16_t max_tag_id = 4095;

bool is_value(const Token& token) {
    return token.kind == Token::Kind::word || token.kind == Token::Kind::list || token.is(Keyword::Role::constant);
}

bool ends_primitive(const Token& token) {
    return token.kind == Token::Kind::end || token.is(")") || (token.keyword && token.keyword->is_connective());
}

/// For a value that has no qualifiers.
std::string likely_qualifier(const Token& value) {
    const std::string text = excerpt(value.text);
    if (value.number()) return fmt::format("put a keyword before it, as in: port {}", text);
    if (value.kind == Token::Kind::list || parse_address(value.text)) return "write: host " + text;
    if (keyword_named(value.text.substr(0, value.text.find('.'))))
        return "this is not Wireshark's language: write host, net or port, as in: tcp port 80";
    return fmt::format("write: {} {}", service_named(text, false) ? "port" : "host", text);
}

class Parser {
public:
    Parser(std::string_view text, const std::string& folder) : text_(text), tokens_(text), lists_(folder) {}

    Tree run() {
        if (tokens_.peek().kind == Token::Kind::end) return {{Group{Group::Kind::all}, text_}, layers_};
        Clause root = chain(false);
        if (const size_t tests = merge_chains(root); tests > max_tests)
            throw Error("filter", fmt::format("the expression has {} tests, and the limit is {}", tests, max_tests),
                        "join hosts, nets or ports with 'or' alone, which makes them one test");
        return {std::move(root), std::move(layers_), std::move(lists_.warnings)};
    }

private:
    /// `and` and `or` bind equally, from the left. Within `host (...)` there are `only_values`.
    Clause chain(bool only_values) {
        const size_t first = tokens_.position();
        Clause left = unary(only_values);
        while (tokens_.peek().kind != Token::Kind::end && !tokens_.peek().is(")")) {
            if (!ends_primitive(tokens_.peek())) fail_between_tests();
            const auto kind = tokens_.take().is(Keyword::Role::conjunction) ? Group::Kind::all : Group::Kind::any;
            if (!is_group(left, kind)) left = group_of(kind, std::move(left));
            append(left, unary(only_values));
            left.text = tokens_.text_since(first);
        }
        return left;
    }

    Clause unary(bool only_values) {
        const Nesting nesting(tokens_, depth_);
        const size_t first = tokens_.position();
        if (tokens_.peek().is(Keyword::Role::negation)) {
            tokens_.take();
            Clause negated = group_of(Group::Kind::negation, unary(only_values));
            negated.text = tokens_.text_since(first);
            negated.orders_tags = false;
            return negated;
        }
        if (!only_values && starts_relation(tokens_)) {
            qualifiers_.reset();
            return in_layer(parse_relation(tokens_));
        }
        if (tokens_.take("(")) {
            const std::optional<Qualifiers> outer = qualifiers_;
            Clause inner = chain(only_values);
            tokens_.take();
            qualifiers_ = outer;
            return inner;
        }
        return only_values || is_value(tokens_.peek()) ? value() : primitive();
    }

    Clause value() {
        const Token& token = tokens_.peek();
        if (!qualifiers_) tokens_.fail_expecting("a test", likely_qualifier(token));
        if (!is_value(token))
            tokens_.fail_expecting(fmt::format("a value for '{}'", qualifiers_->kind),
                                   token.keyword && token.keyword->is_protocol()
                                       ? fmt::format("a keyword that is a name needs a backslash: \\{}", token.text)
                                       : "write one, as in: host 192.0.2.1 and port 80");
        // A misspelt keyword is not worth asking a name server about.
        if (is_value(tokens_.peek(1)) && keyword_like(token.text)) tokens_.fail_expecting("a keyword");
        return in_layer(parse_value(tokens_, *qualifiers_, lists_));
    }

    Clause primitive() {
        const size_t first = tokens_.position();
        const Token& token = tokens_.peek();
        if (!token.keyword || ends_primitive(token))
            tokens_.fail_expecting("a test", "write one, such as 'tcp' or 'port 80', or remove what needs it");
        qualifiers_ = parse_qualifiers(tokens_);
        if (qualifiers_) {
            Clause values = unary(true);
            values.text = tokens_.text_since(first);
            return values;
        }
        Clause clause = in_layer({plain_primitive()});
        clause.text = tokens_.text_since(first);
        clause.words = tokens_.words_since(first);
        clause.orders_tags = std::holds_alternative<Tag>(clause.form);
        if (token.is("mpls") || token.is("pppoes") || token.is("geneve") || token.is("lane") ||
            (token.is("vlan") && !clause.orders_tags))
            enter_layer(token, clause.words);
        return clause;
    }

    decltype(Clause::form) plain_primitive() {
        const Token& token = tokens_.take();
        const Keyword& keyword = *token.keyword;
        if (keyword.is_protocol() && !tokens_.peek().is(Keyword::Role::other)) {
            if (keyword.role == Keyword::Role::network) return NetworkProtocol{keyword.ether_type};
            if (keyword.role == Keyword::Role::transport) return IpProtocol{keyword.ether_type, keyword.number};
            return Foreign{};
        }
        if (token.is("vlan") && !is_in_tunnel_) return tag();
        if (token.is("inbound") || token.is("outbound")) return Heading{token.is("outbound")};
        if (token.is("ifindex")) return InterfaceIndex{tokens_.take_number("an interface's index")};
        if (token.is("less") || token.is("greater"))
            return Relation{token.is("less") ? Condition::le : Condition::ge,
                            {{Arithmetic::Kind::length}, {.number = tokens_.take_number("a length")}}};
        while (!ends_primitive(tokens_.peek()))
            for (const size_t last = tokens_.take().partner; tokens_.position() <= last;) tokens_.take();
        return Foreign{.reads_wire = token.is("byte")};
    }

    Tag tag() {
        if (!is_value(tokens_.peek()) && !tokens_.peek().is("(")) return {};
        const size_t first = tokens_.position();
        const uint32_t id = tokens_.take_number("a VLAN's number");
        if (id > max_tag_id)
            tokens_.fail(tokens_.text_since(first), fmt::format("VLAN tag {} greater than maximum {}", id, max_tag_id));
        return {{{static_cast<uint16_t>(id), static_cast<uint16_t>(id)}}};
    }

    void enter_layer(const Token& token, const std::string& words) {
        if (layers_.size() > max_encapsulations)
            tokens_.fail(token.text, fmt::format("it is past the limit of {} encapsulations", max_encapsulations),
                         "each one moves all that follows it, even after 'or', so filter in several passes");
        is_in_tunnel_ |= token.is("geneve") || token.is("lane");
        layers_.push_back({fmt::format("{}({}or 0 = 0) and ", layers_.back().preamble, words),
                           layers_.back().has_own_link || !token.is("mpls")});
    }

    Clause in_layer(Clause clause) const {
        clause.layer = layers_.size() - 1;
        if (auto* group = std::get_if<Group>(&clause.form))
            for (Clause& operand : group->operands) operand.layer = clause.layer;
        return clause;
    }

    static bool is_group(const Clause& clause, Group::Kind kind) {
        const auto* group = std::get_if<Group>(&clause.form);
        return group && group->kind == kind && kind != Group::Kind::negation;
    }

    Clause group_of(Group::Kind kind, Clause first) const {
        Clause group{Group{kind}};
        append(group, std::move(first));
        return group;
    }

    void append(Clause& to, Clause operand) const {
        Group& group = std::get<Group>(to.form);
        if (is_group(operand, group.kind)) {
            for (Clause& inner : std::get<Group>(operand.form).operands) append(to, std::move(inner));
            return;
        }
        to.orders_tags |= operand.orders_tags;
        to.divides |= operand.divides;
        Nesting::check(tokens_, to.depth = std::max(to.depth, operand.depth + 1));
        group.operands.push_back(std::move(operand));
    }

    [[noreturn]] void fail_between_tests() const {
        const Token& token = tokens_.peek();
        tokens_.fail_expecting("'and' or 'or'", token.is("&")     ? "write 'and'"
                                                : token.is("|")   ? "write 'or'"
                                                : is_value(token) ? "put 'or', or a keyword such as 'port', before it"
                                                : token.kind == Token::Kind::symbol
                                                    ? "only numbers and fields such as ip[8] are compared"
                                                    : "put 'and' or 'or' before it");
    }

    std::string_view text_;
    Tokens tokens_;
    ListReader lists_;
    std::optional<Qualifiers> qualifiers_;
    std::vector<Layer> layers_{1};
    bool is_in_tunnel_ = false;  ///< Where `vlan` is about an inner frame, and so is libpcap's.
    uint32_t depth_ = 0;
};

}  // namespace

Tree parse(std::string_view text, const std::string& folder) { return Parser(text, folder).run(); }

}  // namespace weir::filter
