#include "../../cli/run/programs/checked.c"
