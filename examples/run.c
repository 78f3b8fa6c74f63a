// Verifies a BPF program, runs it over a capture of Ethernet frames, and says what it dropped and what its maps hold.
//
//     cc run.c $(pkg-config --cflags --libs weir) -lpcap -o run
//     ./run flows.o in.pcap
#include <inttypes.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir/weir.h>

static void die(const char* why) {
    fprintf(stderr, "run: %s\n", why);
    exit(1);
}

static void check(weir_status status) {
    if (status != WEIR_OK) die(weir_error());
}

static int count_entry(void* count, const void* key, const void* value) {
    (void)key, (void)value;
    ++*(unsigned long*)count;
    return WEIR_CONTINUE;
}

int main(int argc, char** argv) {
    if (argc != 3) die("usage: run PROGRAM CAPTURE");
    weir_program* program;
    weir_instance* instance;
    check(weir_program_open(&program, argv[1], NULL));
    check(weir_instance_create(&instance, program, NULL));
    const weir_program_info info = weir_program_describe(program);
    printf("%s, at %s, takes at most %" PRIu64 " instructions\n", info.name, info.hook, info.max_instructions);

    char why[PCAP_ERRBUF_SIZE];
    pcap_t* capture = pcap_open_offline_with_tstamp_precision(argv[2], PCAP_TSTAMP_PRECISION_NANO, why);
    if (!capture) die(why);
    if (pcap_datalink(capture) != DLT_EN10MB) die("programs run on Ethernet frames");

    unsigned long dropped = 0;
    struct pcap_pkthdr* header;
    const unsigned char* data;
    int status;
    while ((status = pcap_next_ex(capture, &header, &data)) == 1) {
        const uint64_t time_ns = header->ts.tv_sec * UINT64_C(1000000000) + header->ts.tv_usec;
        weir_result result;
        check(weir_instance_run(instance, data, header->caplen, header->len, time_ns, &result));
        dropped += result.verdict == info.drop_verdict;
    }
    if (status != PCAP_ERROR_BREAK) die(pcap_geterr(capture));
    printf("dropped: %lu\n", dropped);

    weir_map* map;
    for (size_t index = 0; weir_map_at(&map, instance, index) == WEIR_OK; ++index) {
        unsigned long entries = 0;
        check(weir_map_for_each(map, count_entry, &entries));
        printf("%s: %lu entries\n", weir_map_describe(map).name, entries);
    }

    pcap_close(capture);
    weir_instance_free(instance);
    weir_program_free(program);
    return 0;
}
