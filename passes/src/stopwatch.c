/* Times two functions in turn. Each line of output is a round: the nanoseconds of a call of each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 21, LEAST_NANOSECONDS = 500000 };

typedef void Side(long calls);
extern Side lanehunt_before, lanehunt_after;
extern char lanehunt_data[], lanehunt_data_end[];

/* The thread's own time, so that waiting for a core does not count. */
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double one_call(Side *side, long calls, const char *input) {
    memcpy(lanehunt_data, input, lanehunt_data_end - lanehunt_data);
    side(calls / 8 + 1);
    double start = now();
    side(calls);
    return (now() - start) / calls;
}

int main(void) {
    size_t size = lanehunt_data_end - lanehunt_data;
    char *input = malloc(size + 1);
    if (!input) return 1;
    memcpy(input, lanehunt_data, size);
    Side *sides[] = {lanehunt_before, lanehunt_after};
    long calls = 1;
    while (calls * one_call(sides[0], calls, input) < LEAST_NANOSECONDS) calls *= 2;
    for (int round = 0; round < ROUNDS; round++) {
        double times[2];
        for (int turn = 0; turn < 2; turn++) {
            int side = (round + turn) % 2;
            times[side] = one_call(sides[side], calls, input);
        }
        printf("%f %f\n", times[0], times[1]);
    }
    return 0;
}
