#include "tools/traffic/payload.hpp"

#include <arpa/nameser.h>

#include "tools/traffic/frame.hpp"

namespace weir::traffic {
namespace {

constexpr std::string_view subdomains[] = {"www", "api", "mail", "cdn", "static", "login", "updates", "video"};
constexpr std::string_view top_domains[] = {"com", "net", "org"};
constexpr std::string_view resources[] = {"/", "/index.html", "/style.css", "/api/v1/items?page=2", "/img/logo.png"};

constexpr uint16_t tls_1_2 = 0x0303;

/// Writes a 16-bit length, then the content that it counts.
void with_length(Buffer& segment, const auto& write_content) {
    const size_t start = segment.u16(0).size();
    write_content();
    segment.set_u16(start - 2, segment.size() - start);
}

void write_host_name(Buffer& segment, Random& random) {
    segment.text(random.pick(subdomains)).text(".example.").text(random.pick(top_domains));
}

void write_label(Buffer& segment, std::string_view label) { segment.u8(label.size()).text(label); }

void write_dns_answer(Buffer& segment, ns_type type, Random& random) {
    constexpr uint16_t name_in_question = 0xc000 | NS_HFIXEDSZ;
    const Host host = server_host(random.below(200));
    segment.u16(name_in_question).u16(type).u16(ns_c_in).u32(random.between(30, 3600));
    with_length(segment, [&] {
        if (type == ns_t_a) segment.bytes(host.ipv4);
        if (type == ns_t_aaaa) segment.bytes(host.ipv6);
        if (type == ns_t_mx) write_label(segment.u16(10), random.pick(subdomains));
        if (type == ns_t_mx) segment.u16(name_in_question);
    });
}

}  // namespace

void write_http_request(Buffer& segment, Random& random) {
    segment.text(random.percent(85) ? "GET " : "HEAD ").text(random.pick(resources)).text(" HTTP/1.1\r\nHost: ");
    write_host_name(segment, random);
    segment.text("\r\nUser-Agent: curl/7.88.1\r\nAccept: */*\r\nAccept-Encoding: gzip\r\n\r\n");
}

void write_http_response(Buffer& segment, size_t size, Random& random) {
    const size_t end = segment.size() + size;
    segment.text(random.percent(90) ? "HTTP/1.1 200 OK" : "HTTP/1.1 404 Not Found");
    segment.text("\r\nServer: nginx\r\nContent-Type: application/octet-stream\r\nConnection: close\r\n\r\n");
    if (segment.size() < end) segment.noise(end - segment.size(), random);
}

void write_tls_client_hello(Buffer& segment, Random& random) {
    constexpr uint8_t handshake = 22, client_hello = 1;
    constexpr uint16_t server_name = 0, ecdhe_rsa_aes_128_gcm = 0xc02f;
    with_length(segment.u8(handshake).u16(0x0301), [&] {
        with_length(segment.u8(client_hello).u8(0), [&] {
            segment.u16(tls_1_2).noise(32, random).u8(32).noise(32, random);  // The nonce and the session.
            segment.u16(2).u16(ecdhe_rsa_aes_128_gcm).u8(1).u8(0);            // One cipher, and no compression.
            with_length(segment, [&] {
                with_length(segment.u16(server_name), [&] {
                    with_length(segment,
                                [&] { with_length(segment.u8(0), [&] { write_host_name(segment, random); }); });
                });
            });
        });
    });
}

void write_tls_data(Buffer& segment, size_t size, Random& random) {
    constexpr uint8_t application_data = 23;
    constexpr size_t header_size = 5;
    with_length(segment.u8(application_data).u16(tls_1_2), [&] { segment.noise(size - header_size, random); });
}

void write_dns(Buffer& segment, uint64_t exchange, bool response) {
    constexpr ns_type types[] = {ns_t_a, ns_t_a, ns_t_a, ns_t_a, ns_t_aaaa, ns_t_aaaa, ns_t_mx};
    constexpr uint16_t recursive_query = 0x0100, recursive_response = 0x8180;
    Random random(exchange);
    const ns_type type = random.pick(types);
    const uint16_t records = random.percent(5) ? 0 : random.between(1, 3);
    const uint16_t answers = response ? records : 0;

    segment.u16(random.next());
    segment.u16(response ? recursive_response | (records ? ns_r_noerror : ns_r_nxdomain) : recursive_query);
    segment.u16(1).u16(answers).u16(0).u16(0);
    write_label(segment, random.pick(subdomains));
    write_label(segment, "example");
    write_label(segment, random.pick(top_domains));
    segment.u8(0).u16(type).u16(ns_c_in);
    for (int i = 0; i < answers; ++i) write_dns_answer(segment, type, random);
}

}  // namespace weir::traffic
