// Does all that the header's threading rules allow, at once, for ThreadSanitizer to watch. With `--break-the-rule`, two
// threads share an instance too, which it must report. The other argument is filters/flows.c's object.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "user/api/weir.h"

enum { THREADS = 4, PACKETS = 64, FRAME_SIZE = 100, TOO_MANY_TAGS = 9, CALLS_TO_WEAR_IN = 5000 };

#define EXPECT(condition)  \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "line %d: not so: %s\n%s\n", __LINE__, #condition, weir_error()), exit(1)))

/// Enough ports to become a table.
static const char* const expressions[] = {"udp dst port 1", "dst port (1 or 101 or 103 or 105 or 107 or 109)"};
static const unsigned filter_flags[] = {0, WEIR_INTERPRET, WEIR_LITERAL};
enum { FILTERS = 6 };
static const weir_program_options under_policy = {.policy = "hooks = ['xdp']\nactions = ['observe']"};

static uint8_t frames[PACKETS][FRAME_SIZE];
static const uint8_t* data[PACKETS];
static uint32_t sizes[PACKETS];
static const weir_batch batch = {PACKETS, data, sizes, sizes, NULL, 0};

static const char* object;
static weir_filter* filters[FILTERS];
static weir_program* program;
static pthread_barrier_t together;

/// UDP to the port of each frame's number, but the first has too many tags.
static void make_frames(void) {
    for (int i = 0; i < PACKETS; ++i) {
        uint8_t* const frame = frames[i];
        frame[12] = 0x08, frame[14] = 0x45, frame[17] = FRAME_SIZE - 14, frame[23] = 17, frame[37] = i;
        data[i] = frame, sizes[i] = FRAME_SIZE;
    }
    memset(frames[0], 0, FRAME_SIZE);
    for (int tag = 0; tag < TOO_MANY_TAGS; ++tag) frames[0][12 + 4 * tag] = 0x81;
}

static weir_filter* compile(int which) {
    weir_filter* filter;
    EXPECT(weir_filter_compile(&filter, expressions[which % 2], 1, filter_flags[which / 2]) == WEIR_OK);
    return filter;
}

static void match(const weir_filter* filter) {
    uint32_t matches[PACKETS];
    EXPECT(weir_filter_match_batch(filter, &batch, matches) == WEIR_OK);
    for (int i = 0; i < PACKETS; ++i)
        EXPECT(matches[i] == (i == 1) && weir_filter_match(filter, data[i], sizes[i], sizes[i]) == (i == 1));
}

/// Between them, the threads make so many calls that one of them replaces the filter's code.
static void wear_in(const weir_filter* filter) {
    for (int call = 0; call < CALLS_TO_WEAR_IN; ++call) EXPECT(weir_filter_match(filter, data[1], sizes[1], sizes[1]));
}

static int count_entry(void* count, const void* key, const void* value) {
    (void)key, (void)value;
    ++*(int*)count;
    return WEIR_CONTINUE;
}

static weir_instance* run_own(const weir_program* of, unsigned flags) {
    weir_instance* instance;
    uint32_t verdicts[PACKETS];
    EXPECT(weir_instance_create(&instance, of, &(weir_instance_options){.flags = flags}) == WEIR_OK);
    EXPECT(weir_instance_run_batch(instance, &batch, verdicts) == WEIR_OK);
    return instance;
}

static void check_and_free(weir_instance* instance) {
    weir_map* flows;
    int count = 0;
    EXPECT(weir_map_named(&flows, instance, "flows") == WEIR_OK);
    EXPECT(weir_map_for_each(flows, count_entry, &count) == WEIR_OK && count == PACKETS - 1);
    weir_instance_free(instance);
}

static void fail_alone(long thread) {
    char slip[32];
    snprintf(slip, sizeof slip, "tcp slip%ld", thread);
    weir_filter* filter;
    EXPECT(weir_filter_compile(&filter, slip, 1, 0) == WEIR_FAILED);
    pthread_barrier_wait(&together);
    EXPECT(strstr(weir_error(), slip));
}

/// Nothing orders these threads, so this is a race however they are scheduled.
static void* break_the_rule(void* instance) {
    uint32_t verdicts[PACKETS];
    weir_instance_run_batch(instance, &batch, verdicts);
    return NULL;
}

static void share_an_instance(void) {
    weir_instance* const instance = run_own(program, 0);
    pthread_t other;
    EXPECT(pthread_create(&other, NULL, break_the_rule, instance) == 0);
    break_the_rule(instance);
    pthread_join(other, NULL);
}

/// Returns an instance, for another thread to take over.
static void* work(void* thread) {
    fail_alone((long)thread);
    for (int which = 0; which < FILTERS; ++which) {
        weir_filter* const own = compile(which);
        match(filters[which]), match(own);
        weir_filter_free(own);
    }
    wear_in(filters[0]);
    weir_program* own;
    EXPECT(weir_program_open(&own, object, (long)thread % 2 ? &under_policy : NULL) == WEIR_OK);
    weir_instance* const kept = run_own(own, 0);
    weir_program_free(own);
    check_and_free(run_own(program, 0));
    check_and_free(run_own(program, WEIR_INTERPRET));
    return kept;
}

int main(int argc, char** argv) {
    EXPECT(argc > 1);
    object = argv[1];
    make_frames();
    for (int which = 0; which < FILTERS; ++which) filters[which] = compile(which);
    EXPECT(weir_program_open(&program, object, NULL) == WEIR_OK);
    if (argc > 2) share_an_instance();

    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    for (long i = 0; i < THREADS; ++i) EXPECT(pthread_create(&threads[i], NULL, work, (void*)i) == 0);
    for (int i = 0; i < THREADS; ++i) {
        void* instance;
        EXPECT(pthread_join(threads[i], &instance) == 0);
        check_and_free(instance);
    }
    EXPECT(weir_filter_too_deep(filters[0]) == 2 * THREADS);
    for (int which = 0; which < FILTERS; ++which) weir_filter_free(filters[which]);
    weir_program_free(program);
    puts("threads: passed");
    return 0;
}
