#define ENTRIES 1000000
#include "plain.c"
