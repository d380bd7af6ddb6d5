// Highway's VQSort peer, which has one thread. Protocol and workloads: ../README.md.
#include <hwy/contrib/sort/vqsort.h>

#include "../cpp/protocol.hpp"

int main(int argc, char** argv) {
    auto sort = [](auto& values) { hwy::VQSort(values.data(), values.size(), hwy::SortAscending()); };
    return run_program({
        {"sort", [=] { return measure_update(make_data(1 << 22), sort, get_bits); }},
        {"sort_f64", [=] { return measure_update(make_floats(), sort, get_bits); }},
    }, argc, argv);
}
