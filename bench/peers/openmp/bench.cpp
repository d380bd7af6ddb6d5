// OpenMP (libgomp) peer, with static schedules. Protocol and workloads: ../README.md.
#include "../cpp/protocol.hpp"

static Result measure_sum(std::size_t length, int call_count) {
    auto input = make_data<u64>(length);
    return measure_calls(call_count, [&] {
        u64 sum = 0, *values = input.data();
#pragma omp parallel for num_threads(thread_count) schedule(static) reduction(+ : sum) firstprivate(values, length)
        for (std::size_t i = 0; i < length; i++) sum += values[i];
        return sum;
    });
}

static void mix_all(std::vector<u64>& elements) {
    u64 *values = elements.data(), length = elements.size();
#pragma omp parallel for num_threads(thread_count) schedule(static) firstprivate(values, length)
    for (u64 i = 0; i < length; i++) values[i] = mix(values[i]);
}

int main(int argc, char** argv) {
    return run_program({
        {"sum", [] { return measure_sum(1 << 24, 1); }},
        {"sum_small", [] { return measure_sum(1 << 16, CALLS); }},
        {"for_small", [] { return measure_update(make_data<u64>(4096), mix_all, get_bits, CALLS); }},
    }, argc, argv);
}
