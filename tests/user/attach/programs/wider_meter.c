// The meter, with another definition of one map.
#define LENGTHS 4096
#include "meter.c"
