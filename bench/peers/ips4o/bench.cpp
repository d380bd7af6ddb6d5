// IPS4o peer. Protocol and workloads: ../README.md.
#include <omp.h>

#include <ips4o.hpp>

#include "../cpp/protocol.hpp"

[[gnu::noipa]] static long compare_keys(const Record& a, const Record& b) { return long(a.key > b.key) - long(a.key < b.key); }

static void sort_elements(auto& elements, auto is_less) {
    ips4o::parallel::sort(elements.begin(), elements.end(), is_less, thread_count);
}

int main(int argc, char** argv) {
    Program program;
    add_sorts(program, [](auto& elements, auto is_less) { sort_elements(elements, is_less); });
    // Every comparison is a call through a pointer to a three-way function, as it is in Go.
    program["sort16/pointer"] = [] {
        auto* volatile pointer = compare_keys;
        auto is_less = [compare = pointer](const Record& a, const Record& b) { return compare(a, b) < 0; };
        return measure_update(make_records(), [=](auto& records) { sort_elements(records, is_less); }, get_index);
    };
    return run_program(program, argc, argv);
}
