#include "user/object/values.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/test.hpp"
#include "tests/user/object/samples.hpp"
#include "tools/traffic/random.hpp"

namespace weir::test {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view source = R"(
#include <linux/in.h>
#include <linux/in6.h>
#define MAP(name, ...) \
    struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 1); __type(key, __VA_ARGS__); } name SEC(".maps");
enum colour { red = 1, green = 2, debt = -1 };
MAP(flow, struct { __be32 from; __u32 daddr; __be32 seq; __be16 port; __be16 proto; })
MAP(hosts, struct { struct in6_addr six; struct in_addr four; __u8 mac[6]; __u8 tag[2]; __u32 src_ip6[4]; })
MAP(numbers, struct { __u64 big; __s64 low; enum colour colour; __s16 small; _Bool on; __u8 byte; })
MAP(bits, struct __attribute__((packed)) { __u8 a : 3; __s8 b : 4; __u64 wide : 64; __u8 c : 1; })
MAP(nest, struct { struct { __u16 x[2]; } inner[2]; union { __u32 word; char text[4]; }; })
MAP(names, struct { char name[8]; })
MAP(odd, struct { unsigned __int128 huge; void *pointer; double real; })
MAP(blocked_ips, __u32)
#define TWICE(outer, inner) union outer { union inner a, b; };
union u0 { int a; };
TWICE(u1, u0) TWICE(u2, u1) TWICE(u3, u2) TWICE(u4, u3) TWICE(u5, u4) TWICE(u6, u5) TWICE(u7, u6) TWICE(u8, u7)
TWICE(u9, u8) TWICE(u10, u9) TWICE(u11, u10)
MAP(vast, union u11)
struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(key_size, 3); } untyped SEC(".maps");
)";

const Object& sample() {
    static const Object object = object_from(compile_with_headers(source));
    return object;
}

ValueFormat format_of(std::string_view map) { return key_format(sample().types.get(), map_named(sample(), map)); }

struct Conversion {
    const char* name;
    const char* input;
    const char* json;  ///< Null if it is the input.
    const char* text;
};

constexpr Conversion conversions[] = {
    {"flow", R"({"from":"10.0.0.1","daddr":"10.0.0.2","seq":7,"port":443,"proto":"0x800"})",
     R"({"from":167772161,"daddr":33554442,"seq":7,"port":443,"proto":2048})",
     "{from=10.0.0.1 daddr=10.0.0.2 seq=7 port=443 proto=0x0800}"},
    {"hosts", R"({"six":"2001:db8::1","four":"1.2.3.4","mac":"02:00:00:00:00:ff","tag":"beef","src_ip6":"0.0.0.1"})",
     R"({"six":"2001:db8::1","four":{"s_addr":16909060},"mac":[2,0,0,0,0,255],"tag":[190,239],)"
     R"("src_ip6":[0,0,4294901760,16777216]})",
     "{six=2001:db8::1 four=1.2.3.4 mac=02:00:00:00:00:ff tag=beef src_ip6=::ffff:0.0.0.1}"},
    {"numbers",
     R"({"big":18446744073709551615,"low":-9223372036854775808,"colour":"debt","small":-2,"on":true,"byte":9})",
     nullptr, "{big=18446744073709551615 low=-9223372036854775808 colour=debt small=-2 on=true byte=9}"},
    {"bits", R"({"a":5,"b":-8,"wide":9223372036854775809,"c":1})", nullptr, "{a=5 b=-8 wide=9223372036854775809 c=1}"},
    {"nest", R"({"inner":[{},{"x":[1]}],"text":"A"})", R"({"inner":[{"x":[0,0]},{"x":[1,0]}],"word":65,"text":"A"})",
     "{inner=[{x=[0 0]} {x=[1 0]}] word=65}"},
    {"names", R"({"name":"a\\x1b\\x00\\\\z"})", nullptr, R"({name="a\x1b\x00\\z"})"},
    {"blocked_ips", R"("1.0.0.0")", "1", "1.0.0.0"},
    {"vast", R"("01020304")", nullptr, "01020304"},
    {"untyped", R"("00ff10")", nullptr, "00ff10"},
};

void check_conversion(const Conversion& row) {
    const ValueFormat format = format_of(row.name);
    const std::vector<uint8_t> bytes = format.from_json(Json::parse(row.input));
    expect_equal(format.to_json(bytes).dump(), row.json ? row.json : row.input);
    expect_equal(format.to_text(bytes), row.text);
}

void check_wire_order() {
    const std::vector<uint8_t> bytes = format_of("flow").from_text(R"({"from":167772161,"port":443})");
    expect(bytes == std::vector<uint8_t>{10, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 187, 0, 0}, "network order");
    const auto columns = format_of("flow").to_columns(bytes);
    expect_equal(columns.size(), 5U);
    expect_equal(columns[3].name + " " + columns[3].text, "port 443");
}

/// None of the types has padding, so every bit must come back.
void check_round_trips() {
    traffic::Random random(1);
    for (const MapSpec& map : *sample().maps) {
        const ValueFormat format = key_format(sample().types.get(), map);
        for (int round = 0; round < 200; ++round) {
            std::vector<uint8_t> bytes(map.key_size);
            for (uint8_t& byte : bytes) byte = random.below(2) == 0 ? 0 : random.below(256);
            const std::string json = format.to_json(bytes).dump();
            expect(format.from_json(Json::parse(json)) == bytes, json + " to give its bytes back");
        }
    }
}

void check_errors() {
    constexpr const char* wrong_values[][3] = {
        {"flow", R"({"prot":1})", "flow.key: has no field prot; it has daddr, from, port, proto, seq"},
        {"flow", R"({"port":65536})", "flow.key.port: cannot be 65536; give a whole number from 0 to 65535"},
        {"flow", R"({"port":-1})", "flow.key.port: cannot be -1"},
        {"flow", R"({"port":1.5})", "flow.key.port: cannot be 1.5"},
        {"flow", R"({"from":"10.0.0.256"})", "flow.key.from: cannot be \"10.0.0.256\""},
        {"flow", "[1]", "flow.key: cannot be an array; give an object"},
        {"flow", "{1", "is not JSON"},
        {"bits", R"({"b":8})", "from -8 to 7"},
        {"numbers", R"({"colour":"blue"})", "or red, or green"},
        {"nest", R"({"inner":[{},{"x":[1,2,3]}]})", "nest.key.inner[1].x: cannot have 3 elements"},
        {"names", R"({"name":"123456789"})", "at most 8 bytes"},
        {"names", R"({"name":"\\q"})", "names.key.name"},
        {"untyped", "0011", "give 6 hex digits"},
    };
    for (const auto& mistake : wrong_values)
        expect_error([&] { format_of(mistake[0]).from_text(mistake[1]); }, mistake[2]);
}

Cases values_cases() {
    Cases all = rows(conversions, check_conversion);
    all.insert(all.end(), {{"big-endian fields", check_wire_order},
                           {"round trips", check_round_trips},
                           {"errors name the field", check_errors}});
    return all;
}

const Suite values_suite("object/values", values_cases);

}  // namespace
}  // namespace weir::test
