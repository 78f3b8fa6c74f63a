// Counts the packets of a capture that an expression selects. It was written for libpcap alone, and the three lines
// that it had then are in comments.
//
//     cc count.c $(pkg-config --cflags --libs weir) -lpcap -o count
//     ./count in.pcap 'tcp port 443'
#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir/weir.h>

static void die(const char* why) {
    fprintf(stderr, "count: %s\n", why);
    exit(1);
}

int main(int argc, char** argv) {
    if (argc != 3) die("usage: count CAPTURE EXPRESSION");
    char why[PCAP_ERRBUF_SIZE];
    pcap_t* capture = pcap_open_offline(argv[1], why);
    if (!capture) die(why);

    // if (pcap_compile(capture, &filter, argv[2], 1, 0) != 0) die(pcap_geterr(capture));
    weir_filter* filter;
    const unsigned flags = pcap_is_swapped(capture) ? WEIR_SWAPPED : 0;
    if (weir_filter_compile(&filter, argv[2], pcap_datalink(capture), flags) != WEIR_OK) die(weir_error());

    unsigned long count = 0;
    struct pcap_pkthdr* header;
    const unsigned char* data;
    int status;
    while ((status = pcap_next_ex(capture, &header, &data)) == 1) {
        // if (pcap_offline_filter(&filter, header, data)) ++count;
        if (weir_filter_match(filter, data, header->caplen, header->len)) ++count;
    }
    if (status != PCAP_ERROR_BREAK) die(pcap_geterr(capture));
    printf("%lu packets\n", count);

    // pcap_freecode(&filter);
    weir_filter_free(filter);
    pcap_close(capture);
    return 0;
}
