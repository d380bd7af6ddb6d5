// Every algorithm, compiled against the vector layer included before this file
// and exported under the name KERNEL. Each part builds on those above it.

#include "keys.h"
#include "network.h"
#include "reduce.h"
#include "partition.h"
#include "quicksort.h"

const forkjoin_kernel KERNEL = {sum, dot, extreme, partition, sort};
