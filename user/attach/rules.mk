# These are built beforehand because the stock kernel's guest has no compiler.
ATTACH_PROGRAMS := $(patsubst tests/user/attach/programs/%.c,$(BUILD)/attach-programs/%.o,$(wildcard tests/user/attach/programs/*.c))

$(BUILD)/attach-programs/%.o: tests/user/attach/programs/%.c $(wildcard tests/user/attach/programs/*) $(wildcard kernel/*.h)
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_LANGUAGE) $(WARNINGS) $(BPF_CFLAGS) -c $< -o $@

$(BUILD)/tests $(BUILD)/weir-bench: | $(ATTACH_PROGRAMS)
