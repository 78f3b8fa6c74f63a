.PHONY: filters

# With -target bpf, clang does not look in the host's own folder for <asm/types.h>.
BPF_CLANG    ?= clang-19
BPF_LANGUAGE  = -target bpf -std=gnu17 -Ikernel -idirafter /usr/include/$(shell uname -m)-linux-gnu
BPF_CFLAGS   ?= -O2 -g -mcpu=v3
FILTERS      := $(patsubst %.c,$(BUILD)/%.o,$(wildcard filters/*.c))

filters: $(FILTERS) ## build the programs in filters/ with clang

$(BUILD)/filters/%.o: filters/%.c kernel/weir.h
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_LANGUAGE) $(WARNINGS) $(BPF_CFLAGS) -c $< -o $@

run-tests run-bench: $(FILTERS)

# A context holds its pointers as integers.
build/tidy/filters/%.ok: filters/%.c kernel/weir.h .clang-tidy
	clang-tidy-19 --quiet --header-filter=kernel/ --checks=-performance-no-int-to-ptr $< -- $(BPF_LANGUAGE) 2>/dev/null
	@mkdir -p $(@D) && touch $@

lint: $(patsubst %.c,build/tidy/%.ok,$(wildcard filters/*.c))
