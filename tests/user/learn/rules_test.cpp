// The learner reads fields itself, and keeps only the start of each packet. Neither may change what a test means.

#include "user/learn/rules.hpp"

#include <pcap/dlt.h>

#include "tests/support/test.hpp"
#include "tools/traffic/shapes.hpp"
#include "tools/traffic/traffic.hpp"
#include "user/filter/expression.hpp"
#include "user/learn/learn.hpp"

namespace weir::test {
namespace {

constexpr Link learnt_link{DLT_EN10MB};

Record record_of_frame(const std::string& frame) {
    return {.length = static_cast<uint32_t>(frame.size()), .bytes = bytes_of(frame)};
}

struct Mixture {
    std::vector<std::string> frames;
    learn::Packets packets;

    Mixture() {
        traffic::Generator generator({.flows = 400, .hosts = 40, .short_percent = 5, .mix{.tagged_percent = 20}});
        traffic::Random random(1);
        while (frames.size() < 1000) {
            const Bytes bytes = generator.next().bytes;
            frames.emplace_back(bytes.begin(), bytes.end());
            traffic::Shape shape = traffic::random_shape(random, 2, 3);
            // `icmp` and `icmp6` each mean one version of IP, and the learner does not mind the other.
            if (shape.protocol == 1 || shape.protocol == 58) shape.protocol = shape.ether_type == 0x86dd ? 58 : 1;
            frames.push_back(frame_of(shape));
        }
        for (const std::string& frame : frames) packets.add(learnt_link, record_of_frame(frame));
    }

    learn::Fields fields() const {
        return fields_for(packets, learn::indices_where(packets.size(), [](uint32_t) { return true; }));
    }

    /// One that some packet passes, unless it is negated.
    learn::Test random_test(const learn::Field& field, traffic::Random& random) const {
        std::vector<learn::Value> values;
        for (uint32_t i = 0; i < packets.size(); ++i)
            if (const auto value = field.read(packets[i])) values.push_back(*value);
        expect(!values.empty(), "some packet to have " + field.text);
        const learn::Value one = random.pick(values), other = random.pick(values);
        if (field.has_ranges() && random.percent(50)) return {&field, std::min(one, other), std::max(one, other)};
        learn::Test test{&field, one};
        if (field.form == learn::Field::Form::address)
            test = learn::Test::prefix_of(field, one, field.bits() - 3 * int(random.below(3)));
        test.negated = random.percent(30);
        return test;
    }

    void check(const learn::Rules& rules) const {
        const std::string text = to_text(rules);
        const auto whole = Expression(text).for_file(learnt_link, max_snap_length);
        const learn::Marks selected = packets.select(text);
        for (uint32_t i = 0; i < packets.size(); ++i) {
            const bool holds = std::ranges::any_of(rules, [&](const learn::Rule& rule) {
                return std::ranges::all_of(rule, [&](const learn::Test& test) { return test.holds_for(packets[i]); });
            });
            if (holds != bool(selected[i]) || holds != whole->selects(record_of_frame(frames[i])))
                fail_test(fmt::format("the answers for '{}' differ on packet {}", text, i));
        }
    }
};

void check_each_field() {
    const Mixture mixture;
    traffic::Random random(2);
    for (const learn::Field* field : mixture.fields()) {
        const bool is_inner_payload = field->price == learn::price::payload && (field->offset + field->size) % 32 > 8;
        if (is_inner_payload || (field->price == learn::price::payload && field->size == 2)) continue;
        const learn::Rules rules{{mixture.random_test(*field, random)}};
        mixture.check(rules);
        for (const Hook* hook : {&xdp_hook, &tc_hook}) Expression(to_text(rules)).for_hook(*hook, {1, 0, 0});
    }
}

void check_alternatives() {
    const Mixture mixture;
    traffic::Random random(3);
    learn::Fields fields = mixture.fields();
    std::erase_if(fields, [](const learn::Field* field) { return field->price > learn::price::plain + 1; });
    const auto some_tests = [&](uint32_t least) {
        learn::Rule rule;
        for (uint32_t left = random.between(least, 2); left > 0; --left)
            rule.push_back(mixture.random_test(*random.pick(fields), random));
        return rule;
    };
    for (int round = 0; round < 40; ++round) {
        learn::Rules rules(random.between(1, 3), some_tests(0));
        for (learn::Rule& rule : rules) std::ranges::copy(some_tests(1), std::back_inserter(rule));
        mixture.check(rules);
    }
}

/// One packet in thousands, so the first sample is unlikely to hold it.
void check_rare_near_miss() {
    learn::Packets packets;
    const auto add = [&](int count, const traffic::Shape& shape) {
        for (const std::string frame = frame_of(shape); count > 0; --count)
            packets.add(learnt_link, record_of_frame(frame));
    };
    add(100, {.source = 3, .destination_port = 22});
    add(30'000, {.source = 3});
    add(1, {.source = 4, .destination_port = 22});
    add(30'000, {.source = 3});
    const learn::Learnt learnt = learn::learn_from_labels(packets, 100);
    expect_equal(learnt.expression, "tcp dst port 22 and src host 192.0.2.3");
    expect_equal(learnt.all.selected, 100U);
}

const Suite learnt_rules("learn: rules", [] {
    return Cases{{"each field means what its text does, and compiles for XDP and tc", check_each_field},
                 {"alternatives are bracketed rightly", check_alternatives},
                 {"a rare near miss is found", check_rare_near_miss}};
});

}  // namespace
}  // namespace weir::test
