.PHONY: library test-threads run-test-threads

VERSION := $(shell sed -n 's/^.define WEIR_VERSION "\(.*\)"/\1/p' user/api/weir.h)
# The number rises whenever a program that was built against an older header could break.
SONAME  := libweir.so.0

EXPORTS := $(shell grep ^WEIR_API user/api/weir.h | grep -oP 'weir_\w+(?=\x28)')
# What a program that links the static library needs besides.
LIBWEIR_NEEDS := -lpcap -lbpf -lelf -lfmt -ltomlplusplus -lstdc++ -lm

library: $(BUILD)/libweir.a $(BUILD)/libweir.so ## build libweir, static and shared

# Its few loops pass over whole batches.
$(API): override CXXFLAGS += -ftree-vectorize

# Both libraries are this one object: all that the header's functions reach, asmjit included, with every other name
# made local. Groups are dissolved, or a program's own copy of a template would discard the library's,
# and functions' static variables are weakened first, since objcopy cannot make a unique symbol local.
$(BUILD)/libweir.o: $(call objects,user/api) $(CORE)
	$(CXX) -r -nostdlib -Wl,--gc-sections,--force-group-allocation $(EXPORTS:%=-u %) $^ -lasmjit -o $@
	objcopy --wildcard --weaken-symbol='_ZZ*' $@
	objcopy --wildcard $(EXPORTS:%=--keep-global-symbol=%) --strip-unneeded --keep-symbol='_Z*' $@

$(BUILD)/libweir.a: $(BUILD)/libweir.o
	@$(RM) $@
	$(AR) rcs $@ $<

$(BUILD)/$(SONAME): $(BUILD)/libweir.o
	$(CC) -shared $(LDFLAGS) -Wl,-soname,$(SONAME),-z,defs $< $(LIBWEIR_NEEDS) -o $@

$(BUILD)/libweir.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

test-threads: ## install what is missing, and test libweir's threading rules under ThreadSanitizer
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-test-threads

run-test-threads: $(BUILD)/threads $(BUILD)/filters/flows.o
	$^
	TSAN_OPTIONS=halt_on_error=1:symbolize=0 $^ --break-the-rule 2>&1 | grep 'WARNING: ThreadSanitizer: data race'

# By default, only the code that works on what threads share is instrumented: the rest would treble the time. These
# objects come before the archive, and so stand in for its ordinary ones.
WATCH_IN ?= vm/jit vm/runtime vm/program
WATCHED  := $(patsubst $(BUILD)/objects/%,$(BUILD)/objects/watched/%,$(API) $(call objects,$(WATCH_IN)))
WATCH    := -fsanitize=thread -gline-tables-only

$(BUILD)/objects/watched/%.o: %.cpp
	@mkdir -p $(@D)
	clang++-19 $(LANGUAGE) $(WATCH) $(CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/threads: tests/user/api/threads.c $(WATCHED) $(CORE)
	clang++-19 -I. $(WARNINGS) $(WATCH) -x c $< -x none $(filter-out $<,$^) $(LDFLAGS) $(LDLIBS) -o $@
