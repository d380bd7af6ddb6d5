// What the C++ peers share: inputs, checksums and timing. See ../README.md.
#pragma once
#include <malloc.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

using u64 = std::uint64_t;
using namespace std::chrono_literals;

constexpr u64 GAMMA = 0x9e3779b97f4a7c15, PRIME = 0x100000001b3;
constexpr int CALLS = 1000;

inline u64 mix(u64 z) {
    z += GAMMA;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

inline u64 get_datum(u64 i) { return mix(1 + i * GAMMA); }

// Returns make_element(d[i], i) for each i below length.
auto make_input(std::size_t length, auto make_element) {
    std::vector<decltype(make_element(0, 0))> input(length);
    for (u64 i = 0; i < length; i++) input[i] = make_element(get_datum(i), i);
    return input;
}

template <class T = std::int64_t> std::vector<T> make_data(std::size_t length) {
    return make_input(length, [](u64 datum, u64) { return T(datum); });
}

inline std::vector<double> make_floats() {
    return make_input(1 << 22, [](u64 datum, u64) { return double(std::int64_t(datum) >> 11) / (1 << 30); });
}

struct Record { u64 key, index; };
struct WideRecord { u64 key, index, padding[6]; };

inline std::vector<Record> make_records() {
    return make_input(1 << 21, [](u64 datum, u64 i) { return Record{datum, i}; });
}

constexpr auto is_key_less = [](const auto& a, const auto& b) { return a.key < b.key; };
constexpr auto get_bits = [](auto number) { return std::bit_cast<u64>(number); };
constexpr auto get_index = [](const auto& record) { return record.index; };

inline std::string make_word(u64 seed) {
    std::string word;
    for (u64 length = 3 + seed % 10; length > 0; length--) {
        seed = mix(seed);
        word += char('a' + std::min(seed % 26, (seed >> 32) % 26));
    }
    return word;
}

inline std::string make_url(u64 seed) {
    return "https://www." + make_word(mix(std::min(seed & 63, seed >> 6 & 63))) + ".example.com/catalog/" +
           make_word(mix(64 + (seed >> 12 & 15))) + "/" + make_word(mix(seed)) + "?id=" + std::to_string(seed >> 44);
}

u64 compute_hash(const auto& elements, auto get_field) {
    u64 hash = 0;
    for (const auto& element : elements) hash = hash * PRIME + get_field(element);
    return hash;
}

struct Result { std::chrono::nanoseconds time; u64 checksum; };

// Times body alone; prepare and get_checksum run untimed around every repetition.
Result measure(int call_count, auto prepare, auto body, auto get_checksum) {
    using Clock = std::chrono::steady_clock;
    std::vector<std::chrono::nanoseconds> times;
    u64 expected = 0;
    for (bool is_warmup : {true, false}) {
        times.clear();
        auto deadline = Clock::now() + (is_warmup ? 200ms : 500ms);
        while (times.size() < (is_warmup ? 1u : 7u) || Clock::now() < deadline) {
            prepare();
            auto start = Clock::now();
            body();
            times.push_back(Clock::now() - start);
            u64 actual = get_checksum();
            if (is_warmup && times.size() == 1) expected = actual;
            if (actual != expected) {
                std::cerr << "the checksum changed between repetitions, from " << expected << " to " << actual << '\n';
                std::exit(1);
            }
        }
    }
    std::sort(times.begin(), times.end());
    return {times[times.size() / 2] / call_count, expected};
}

// A repetition is call_count calls of function; the checksum is the sum of their results.
Result measure_calls(int call_count, auto function) {
    u64 sum;
    return measure(call_count, [&] { sum = 0; }, [&] { for (int i = 0; i < call_count; i++) sum += function(); }, [&] { return sum; });
}

// A repetition is call_count calls of update on a copy of input.
Result measure_update(const auto& input, auto update, auto get_field, int call_count = 1) {
    auto elements = input;
    return measure(call_count, [&] { elements = input; }, [&] { for (int i = 0; i < call_count; i++) update(elements); },
                   [&] { return compute_hash(elements, get_field); });
}

// Maps "workload" and "workload/variant" to the function that measures it.
using Program = std::map<std::string, std::function<Result()>>;

// Adds the workloads that sort(elements, is_less) serves: all the unstable sorts.
void add_sorts(Program& program, auto sort) {
    auto sort_values = [=](auto& elements) { sort(elements, std::less<>{}); };
    auto sort_records = [=](auto& elements) { sort(elements, is_key_less); };
    auto sort_strings = [=](auto make_string) {
        std::string text;
        auto ends = make_input(1 << 20, [&](u64 datum, u64) { return (text += make_string(datum)).size(); });
        auto input = make_input(ends.size(), [&](u64, u64 i) { return std::string_view(&text[i ? ends[i - 1] : 0], &text[ends[i]]); });
        return measure_update(input, sort_values, [](std::string_view s) { return s.size() + (u64(s[s.size() / 2]) << 8) + (u64(s.back()) << 16); });
    };
    program["sort"] = [=] { return measure_update(make_data(1 << 22), sort_values, get_bits); };
    program["sort_f64"] = [=] { return measure_update(make_floats(), sort_values, get_bits); };
    program["sort_words"] = [=] { return sort_strings(make_word); };
    program["sort_urls"] = [=] { return sort_strings(make_url); };
    program["sort16"] = [=] { return measure_update(make_records(), sort_records, get_index); };
    program["sort64"] = [=] {
        return measure_update(make_input(1 << 20, [](u64 datum, u64 i) { return WideRecord{datum, i, {}}; }), sort_records, get_index);
    };
}

inline int thread_count;

// Runs the workload that the command line names, and returns the exit status.
inline int run_program(const Program& program, int argc, char** argv) {
    if ((argc != 3 && argc != 4) || (thread_count = std::atoi(argv[2])) < 1) {
        std::cerr << "usage: " << argv[0] << " WORKLOAD THREADS [VARIANT]\n";
        return 2;
    }
    std::string name = argc == 4 ? std::string(argv[1]) + "/" + argv[3] : argv[1];
    if (!program.contains(name)) {
        std::cerr << "unknown workload " << name << ", expected one of:";
        for (const auto& entry : program) std::cerr << ' ' << entry.first;
        std::cerr << '\n';
        return 2;
    }
    // Keep freed memory, as Go does, so that repetitions take no page faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    Result result = program.at(name)();
    std::cout << argv[1] << ' ' << result.time.count() << ' ' << result.checksum << std::endl;
    return 0;
}
